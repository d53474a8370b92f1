#include <opflow/arrays/loop/listing.hpp>

#include <fmt/core.h>

#include <opflow/arrays/loop/phrases.hpp>
#include <opflow/core/base/diagnostics.hpp>

namespace opflow::loop {
namespace {

using syntax::Token;

struct Sentence {
  std::string text;
  int line;
};

/// Cuts at line ends and semicolons, and drops comments. An open bracket or a last operator continues a line.
std::vector<Sentence> sentences_of(std::string_view text) {
  std::vector<Sentence> all{{"", 1}};
  int line = 1, column = 0, depth = 0;
  char last = ' ';
  bool in_comment = false;
  for (const char c : text) {
    in_comment = c != '\n' && (in_comment || c == '#');
    if (in_comment) continue;
    line += c == '\n';
    depth += (c == '(' || c == '[') - (c == ')' || c == ']');
    const bool continues = depth > 0 || std::string_view("+-*/%^,=<>").find(last) != std::string_view::npos;
    column = c == '\n' ? 0 : column + 1;
    // Blanks keep the columns right.
    if (c == ';' || (c == '\n' && !continues))
      all.push_back({std::string(column, ' '), line});
    else
      all.back().text += c;
    if (c != ' ' && c != '\t' && c != '\r' && c != '\n') last = c;
  }
  std::erase_if(all,
                [](const Sentence& s) { return s.text.find_first_not_of(" \t\r\n") == std::string::npos; });
  return all;
}

/// Blanks the operator of `+=` and its like, which would else continue the target.
std::optional<Function> take_update(std::span<char> text) {
  for (std::size_t i = 1; i < text.size(); ++i)
    for (const Function f : {Function::Add, Function::Subtract, Function::Multiply, Function::Divide})
      if (text[i] == '=' && text[i - 1] == name(f).front()) {
        if (std::ranges::count(text.first(i), ':') + std::ranges::count(text.first(i), '=') > 0) return {};
        text[i - 1] = ' ';
        return f;
      }
  return {};
}

std::optional<code::Memory> find_memory(const std::string& word) {
  using enum code::Memory;
  for (const code::Memory memory : {Private, Local, Global, Constant, Image})
    if (word_for(memory) == word) return memory;
  return std::nullopt;
}

void read_quality(PhraseReader& in, Variable& variable) {
  const Token& token = in.peek();
  const std::string word =
      in.word("a dtype, extents or a word", "a declaration is written a: float32[n, 3] constant");
  if (find_dtype(word) && !variable.dtype) {
    variable.dtype = find_dtype(word);
  } else if (find_memory(word) && !variable.memory) {
    variable.memory = find_memory(word);
    variable.is_temporary |= variable.memory <= code::Memory::Global;
  } else if (word == "vector") {
    in.expect("(", "write vector(4)");
    const auto width = constant_integer(in.expression());
    if (width < 1 || width > 16) in.fail(token, "a short vector has 1 to 16 entries", "write vector(4)");
    in.expect(")", "write vector(4)");
    variable.entry = Shape{static_cast<int>(*width)};
  } else if (word == "temporary" || word == "streaming") {
    (word == "temporary" ? variable.is_temporary : variable.streams) = true;
  } else if (word == "unchecked" || word == "distinct") {
    (word == "unchecked" ? variable.is_unchecked : variable.is_distinct) = true;
  } else if (find_dtype(word) || find_memory(word)) {
    in.fail(token, fmt::format("'{}' contradicts an earlier word", word), "give one dtype and one memory");
  } else {
    const Names known = joined(dtype_names(), {"temporary", "private", "local", "global", "constant", "image",
                                               "vector", "streaming", "unchecked", "distinct", "parameter"});
    in.fail(token, fmt::format("unknown word '{}' in a declaration", word), suggest(word, known));
  }
}

std::vector<Expr> read_extents(PhraseReader& in) {
  const Token& opening = in.next();
  std::vector<Expr> extents;
  if (!in.peek().is("]")) do {
      extents.push_back(in.expression());
    } while (in.accept(","));
  in.close(opening);
  return extents;
}

class ListingReader {
 public:
  ListingReader(Listing& listing, const Names& indices, const Names& callees)
      : listing_(listing), indices_(indices), callees_(callees) {}

  void read(std::string text, const Place& place) {
    const std::size_t brace = std::min(text.find('{'), text.size());
    const std::optional<Function> update = take_update(std::span(text).first(brace));
    PhraseReader in(std::string_view(text).substr(0, brace), place, indices_, callees_);
    const std::size_t before = listing_.lines.size();
    place_ = place;
    if (at_declaration(in))
      declaration(in);
    else if (!keyword_line(in))
      assignment(in, update);
    if (!in.at_end()) in.expected("the end of the statement", "put an operator here, or start a new line");
    if (brace == text.size()) return;
    if (listing_.lines.size() == before)
      refuse(place, "only a statement takes options in braces", "remove them");
    options(text, brace, listing_.lines.back());
  }

  void finish() const {
    if (!open_.empty())
      refuse(open_.back().place, "this block is never closed", "close it with a line 'end'");
  }

 private:
  struct Block {
    Place place;
    std::vector<Loop> loops;
    std::optional<Line::Branch> branch;
  };

  static bool at_declaration(const PhraseReader& in) {
    std::size_t ahead = 0;
    while (in.peek(ahead).kind == Token::Kind::Name && in.peek(ahead + 1).is(",")) ahead += 2;
    return in.peek(ahead).kind == Token::Kind::Name && in.peek(ahead + 1).is(":");
  }

  void declaration(PhraseReader& in) {
    Names names;
    do {
      const Token& token = in.next();
      const std::string& name = names.emplace_back(token.text);
      const bool repeats = std::ranges::count(names, name) > 1 || has(listing_.parameters, name) ||
                           std::ranges::count(listing_.declared, name, &Variable::name) > 0;
      if (repeats || has(indices_, name) || name == "pi")
        in.fail(token, fmt::format("the name '{}' is taken", name), "declare a name once, and no loop index");
    } while (in.accept(","));
    in.next();
    if (in.at_word("parameter")) {
      in.next();
      return add_names(listing_.parameters, names);
    }
    Variable variable{.place = place_};
    while (!in.at_end())
      if (in.peek().is("[") && !variable.extents)
        variable.extents = read_extents(in);
      else
        read_quality(in, variable);
    for (const std::string& name : names) listing_.declared.emplace_back(variable).name = name;
  }

  Line& add(Line::Kind kind) {
    Line line{kind, place_, static_cast<int>(listing_.lines.size())};
    for (const Block& block : open_) {
      line.loops.insert(line.loops.end(), block.loops.begin(), block.loops.end());
      if (block.branch) line.branches.push_back(*block.branch);
    }
    line.blocks = line.loops.size();
    return listing_.lines.emplace_back(std::move(line));
  }

  bool keyword_line(PhraseReader& in) {
    const Token& word = in.peek();
    constexpr std::array kKeywords{"for", "if", "else", "end", "barrier"};
    if (!in.at_name() || !has(kKeywords, word.text) || in.peek(1).is("=") || in.peek(1).is("[")) return false;
    in.next();
    if (word.text == "for") {
      open_loops(in);
    } else if (word.text == "if") {
      const Expr condition = in.expression();
      Line& test = add(Line::Kind::Test);
      test.values = {condition};
      open_.push_back({place_, {}, Line::Branch{test.number, false}});
    } else if (word.text == "else") {
      if (open_.empty() || !open_.back().branch || std::exchange(open_.back().branch->is_else, true))
        in.fail(word, "this 'else' belongs to no 'if'", "close inner blocks first, with 'end'");
    } else if (word.text == "end") {
      if (open_.empty()) in.fail(word, "this 'end' closes nothing", "remove it");
      open_.pop_back();
    } else {
      add(in.at_word("global") ? Line::Kind::GlobalBarrier : Line::Kind::Barrier);
      if (in.at_word("global")) in.next();
    }
    return true;
  }

  void open_loops(PhraseReader& in) {
    open_.push_back({place_});
    do {
      const Token& token = in.peek();
      const std::string index = in.index();
      for (const Block& block : open_)
        if (std::ranges::count(block.loops, index, &Loop::index) > 0)
          in.fail(token, fmt::format("a loop over '{}' is open already", index), "use another index");
      open_.back().loops.push_back({index, ++listing_.loop_count});
    } while (in.accept(","));
  }

  Expr target(PhraseReader& in) {
    const bool is_new = in.at_word("let") && (in.peek(1).kind == Token::Kind::Name || in.peek(1).is("["));
    if (is_new) in.next();
    const Token& first = in.peek();
    const Expr whole = in.argument();
    const Expr& place = without_sweep(whole);
    if (!is_load(place) && place.op() != Op::Input)
      in.fail(first, "this cannot be assigned to", "a statement is written b[i] = 2*a[i]");
    if (is_new) add_names(listing_.temporaries, {name_of(place)});
    return whole;
  }

  void assignment(PhraseReader& in, std::optional<Function> update) {
    std::vector<Expr> targets{target(in)};
    while (in.accept(",")) targets.push_back(target(in));
    const Token& sign = in.peek();
    in.expect("=", "a statement is written b[i] = 2*a[i], and a declaration a: float32[n]");
    Line& line = add(in.at_call() && !update ? Line::Kind::Call : Line::Kind::Assignment);
    line.targets = targets;
    if (line.kind == Line::Kind::Call) return call_arguments(in, line);
    if (targets.size() > 1)
      in.fail(sign, "only a call of a kernel has several results", "assign each by itself");
    const Expr value = in.expression();
    line.values = {update ? Expr(Op::Pointwise, {targets[0], value}, *update, in.place(sign)) : value};
  }

  static void call_arguments(PhraseReader& in, Line& line) {
    line.callee = in.next().text;
    const Token& opening = in.next();
    if (!in.peek().is(")")) do {
        line.keywords.emplace_back(in.at_name() && in.peek(1).is("=") ? in.next().text : "");
        if (!line.keywords.back().empty()) in.next();
        line.values.push_back(in.argument());
      } while (in.accept(","));
    in.close(opening);
  }

  void options(std::string text, std::size_t brace, Line& line) const {
    constexpr std::string_view kUsage = "options are written {id=second, after=first}";
    const std::size_t end = text.find_last_not_of(" \t\r\n");
    if (text[end] != '}') refuse(place_, "the statement does not end with its options", kUsage);
    // Blanks keep the columns right.
    text.resize(end);
    text.replace(0, brace + 1, brace + 1, ' ');
    PhraseReader in(text, place_, indices_, callees_);
    do {
      const Token& token = in.peek();
      const std::string option = in.word("an option", kUsage);
      Names values;
      if (in.accept("=")) do {
          values.push_back(in.word("a name", kUsage));
        } while (in.at_name());
      const bool is_call = line.kind == Line::Kind::Call;
      if (option == "id" && values.size() == 1) {
        line.id = values[0];
      } else if (option == "after" && !values.empty()) {
        add_names(line.after, values);
      } else if (option == "inline" && is_call && values.empty()) {
        line.is_inlined = true;
      } else if (option == "pack" && is_call) {
        line.packs_all |= values.empty();
        add_names(line.packed, values);
      } else {
        in.fail(token, fmt::format("this statement cannot take the option '{}' like this", option),
                "the options are id=NAME and after=NAMES, and for a call inline, pack and pack=NAMES");
      }
    } while (in.accept(","));
    if (!in.at_end()) in.expected("','", kUsage);
  }

  Listing& listing_;
  const Names& indices_;
  const Names& callees_;
  std::vector<Block> open_;
  Place place_;
};

}  // namespace

Listing::Listing(std::string_view text, const Names& indices, const Names& callees, const Place& place) {
  ListingReader reader(*this, indices, callees);
  const std::string outer = to_string(place);
  for (const auto& [sentence, line] : sentences_of(text))
    reader.read(sentence, Place(fmt::format("{}{}kernel line {}", outer, outer.empty() ? "" : ", ", line)));
  reader.finish();
}

}  // namespace opflow::loop
