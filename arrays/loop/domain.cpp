#include <opflow/arrays/loop/domain.hpp>

#include <cctype>

#include <fmt/core.h>

#include <opflow/core/expr/lexer.hpp>

namespace opflow::loop {
namespace {

constexpr std::string_view kDomainUsage = "a domain is written {[i,j]: 0 <= i < n and 0 <= j <= i}";
constexpr std::string_view kSpace = " \t\r\n";

bool is_word_of_isl(std::string word) {
  constexpr std::array kWords{"and",  "or",    "not",   "implies",  "exists", "mod",
                              "min",  "max",   "floor", "floord",   "ceil",   "ceild",
                              "true", "false", "infty", "infinity", "nan",    "rat"};
  for (char& c : word) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return has(kWords, word);
}

/// With repeats. In "2n" the name is n.
Names words_in(std::string_view text) {
  Names words;
  bool within = false;
  for (const char c : text) {
    const bool starts = std::isalpha(static_cast<unsigned char>(c)) || c == '_';
    if (starts && !within) words.emplace_back();
    within = starts || (within && std::isdigit(static_cast<unsigned char>(c)));
    if (within) words.back() += c;
  }
  return words;
}

/// The e and f of "exists (e, f = floor(i/2): ...)".
Names quantified_in(std::string_view text) {
  constexpr std::string_view kExists = "exists";
  Names names;
  for (std::size_t at = 0; (at = text.find(kExists, at)) != std::string_view::npos;) {
    const std::size_t colon = std::min(text.find(':', at), text.size());
    for (at += kExists.size(); at < colon; at = std::min(text.find(',', at), colon - 1) + 1)
      if (const Names words = words_in(text.substr(at, colon - at)); !words.empty())
        names.push_back(words.front());
  }
  return names;
}

Names read_tuple(std::string_view text, const Place& place) {
  const std::vector<syntax::Token> tokens = syntax::tokenize(text, place);
  if (tokens.size() < 3 || !tokens.front().is("[") || !tokens[tokens.size() - 2].is("]"))
    refuse(place, "the domain has no list of indices", kDomainUsage);
  Names names;
  for (std::size_t i = 1; i + 2 < tokens.size(); ++i) {
    const std::string word(tokens[i].text);
    if (i % 2 == 0 && word == ",") continue;
    if (i % 2 == 0 || words_in(word) != Names{word} || is_word_of_isl(word))
      refuse(place, fmt::format("'{}' cannot name a loop index", syntax::shorten(word)), kDomainUsage);
    names.push_back(word);
  }
  return names;
}

}  // namespace

Set read_constraints(std::string_view text, const Place& place) {
  Names names = joined({}, words_in(text));
  std::erase_if(names, is_word_of_isl);
  for (const std::string& name : quantified_in(text)) std::erase(names, name);
  const bool is_plain = text.find_first_of("{};'#") == std::string_view::npos;
  if (const auto set = is_plain ? Set::read(names, std::string(text)) : std::nullopt) return *set;
  refuse(place, fmt::format("cannot read the constraints '{}'", syntax::shorten(text, 100)),
         "write affine ones, as in 0 <= i < 2*n and i mod 2 = 0; two names cannot be multiplied");
}

IndexDomain::IndexDomain(std::string_view text, const Place& place) {
  Names mentioned;
  while (text.find_first_not_of(kSpace) != std::string_view::npos) {
    const std::size_t open = text.find('{'), close = text.find('}');
    if (close == std::string_view::npos || close < open)
      refuse(place, "the domain is not in braces", kDomainUsage);
    const std::string_view before = text.substr(0, open), inside = text.substr(open + 1, close - open - 1);
    if (!words_in(before).empty() && before.find("->") == std::string_view::npos)
      refuse(place, fmt::format("'{}' stands outside the domain's braces", syntax::shorten(before)),
             kDomainUsage);
    add_names(mentioned, words_in(before));
    const std::size_t colon = std::min(inside.find(':'), inside.size());
    for (const std::string& index : read_tuple(inside.substr(0, colon), place)) {
      if (has(indices, index))
        refuse(place, fmt::format("the domain has the index '{}' twice", index),
               "give each a name of its own");
      indices.push_back(index);
    }
    const Set own = read_constraints(inside.substr(std::min(colon + 1, inside.size())), place);
    add_names(mentioned, own.names());
    points = points & own;
    text.remove_prefix(close + 1);
  }
  std::ranges::copy_if(mentioned, std::back_inserter(parameters),
                       [&](auto& name) { return !has(indices, name); });
}

Set IndexDomain::over(const Names& used, const Place& place) const {
  if (used.empty()) return {};
  Set set = points;
  for (Names left = indices; const std::string& index : indices) {
    if (has(used, index)) continue;
    std::erase(left, index);
    const Set loose = set.ignoring(index);
    set = (loose.bounds(left) ? loose : set).without({index});
  }
  for (const std::string& index : used)
    if (!set.only(joined(parameters, {index})).bounds({index}))
      refuse(place, fmt::format("the loop over '{}' has no end", index),
             fmt::format("bound it on both sides in the domain, as in 0 <= {} < n", index));
  return set;
}

}  // namespace opflow::loop
