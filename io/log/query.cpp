#include <opflow/io/log/query.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <unordered_map>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/embedding.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/lexer.hpp>
#include <opflow/core/expr/vocabulary.hpp>
#include <opflow/io/log/unit.hpp>

namespace opflow {
namespace {

using Over = Term::Over;

constexpr const char* kOnlyPointwise = "only pointwise functions of numbers apply to a log";
constexpr const char* kOverRanks =
    "a query has one value for each step; over ranks there are q.min, q.max, q.avg, q.sum and q.norm2";

bool applies_to_numbers(const syntax::Meaning& function) {
  return function.op == Op::Pointwise || function.op == Op::Literal || function.op == Op::Input;
}

std::string suggest_pointwise(const std::string& unknown) {
  if (unknown.starts_with("math.")) return "leave out 'math.'";
  if (unknown == "mean" || unknown == "average" || unknown == "median") return kOverRanks;
  if (unknown == "if" || unknown == "ln") return syntax::suggest_function(unknown);
  std::vector<std::string> names = syntax::function_names();
  std::erase_if(names, [](const std::string& name) {
    const syntax::Meaning* function = syntax::find_function(name);
    return !function || !applies_to_numbers(*function);
  });
  const std::string nearest = suggest(unknown, names);
  return nearest.ends_with('?')
             ? nearest
             : "a query takes pointwise functions, such as abs, sqrt, log10 and where; a product needs '*'";
}

/// `tokens` start behind the opening parenthesis of a call.
bool has_one_argument(std::span<const syntax::Token> tokens) {
  int depth = 0;
  for (const syntax::Token& token : tokens) {
    depth += (token.is("(") || token.is("[")) - (token.is(")") || token.is("]"));
    if (depth < 0 || (depth == 0 && token.is(","))) return depth < 0;
  }
  return false;
}

/// Comes before the parser, whose advice on a wrong call is about meshes.
void check_calls(const std::string& text, const Place& place) {
  const std::vector<syntax::Token> tokens = syntax::tokenize(text, place, /*dotted_names=*/true);
  const std::vector<std::string> known = syntax::function_names();
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (tokens[i].kind != syntax::Token::Kind::Name || !tokens[i + 1].is("(")) continue;
    const std::string name = syntax::shorten(tokens[i].text);
    const Place at = place.at_column(tokens[i].column);
    if (std::ranges::count(known, name) == 0)
      throw InputError(at, fmt::format("unknown function '{}'", name), suggest_pointwise(name));
    if (const syntax::Meaning* function = syntax::find_function(name);
        function && !applies_to_numbers(*function))
      throw InputError(at, kOnlyPointwise, kOverRanks);
    if ((name == "min" || name == "max") && has_one_argument(std::span(tokens).subspan(i + 2)))
      throw InputError(at, fmt::format("{0} takes two values, as in {0}(a, b)", name), kOverRanks);
  }
}

Over over_named(const std::string& word, const Place& place) {
  const std::vector<std::string> words{"min", "max", "avg", "median", "sum", "norm2", "loc"};  // As in Over.
  const auto found = std::ranges::find(words, word);
  if (found == words.end())
    throw InputError(place, fmt::format("unknown aggregator '{}'", syntax::shorten(word)),
                     suggest(word, words));
  return static_cast<Over>(found - words.begin() + 1);
}

Over over_by_default(Aggregator aggregator) {
  switch (aggregator) {
    case Aggregator::None: return Over::Unsaid;
    case Aggregator::Min: return Over::Min;
    case Aggregator::Max: return Over::Max;
    case Aggregator::Average: return Over::Average;
    case Aggregator::Sum: return Over::Sum;
  }
  unreachable();
}

Expr literal(const std::string& name, const std::optional<LogValue>& constant, const Place& place) {
  const LogValue& value = constant.value_or(std::monostate());
  if (const auto* real = std::get_if<double>(&value)) return {Op::Literal, {}, *real, place};
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return {Op::Literal, {}, *whole, place};
  if (const auto* truth = std::get_if<bool>(&value)) return {Op::Literal, {}, *truth, place};
  throw InputError(place, fmt::format("the constant '{}' is not a number", name),
                   "'opflow log FILE' lists the constants with their values");
}

std::optional<double> if_defined(const Number& value) {
  return value.divides_by_zero ? std::nullopt : std::optional(value.real());
}

/// What is known of a value before any step.
struct Dimension {
  std::optional<Unit> unit;
  /// A plain number takes on the unit of what it is added to or compared with.
  std::optional<double> number;
};

std::optional<Unit> common_unit(const Dimension& a, const Dimension& b) {
  if (a.number || b.number) return a.number ? b.unit : a.unit;
  return a.unit == b.unit ? a.unit : std::nullopt;
}

std::optional<Unit> derived_unit(Function f, const std::vector<Dimension>& in) {
  using enum Function;
  const auto power = [](const Dimension& base, std::optional<double> exponent) -> std::optional<Unit> {
    if (base.unit && exponent && std::isfinite(*exponent)) return pow(*base.unit, *exponent);
    return base.unit == Unit() ? base.unit : std::nullopt;
  };
  const auto times = [&](const std::optional<Unit>& factor) {
    return in[0].unit && factor ? std::optional(*in[0].unit * *factor) : std::nullopt;
  };
  switch (f) {
    case Negate:
    case Abs:
    case Floor:
    case Ceil: return in[0].unit;
    case Add:
    case Subtract:
    case Modulo:
    case Min:
    case Max:
    case LogMean:
    case Hypot: return common_unit(in[0], in[1]);
    case Where: return common_unit(in[1], in[2]);
    case Multiply: return times(in[1].unit);
    case Divide:
    case FloorDivide: return times(power(in[1], -1));
    case Power: return power(in[0], in[1].number);
    case Sqrt: return power(in[0], 0.5);
    case Cbrt: return power(in[0], 1.0 / 3);
    default: return Unit();
  }
}

}  // namespace

/// In the parsed graph, a term is an input with a name such as "q", "q.max" or "q[2]".
class QueryCompiler {
 public:
  QueryCompiler(Query& query, const std::vector<Quantity>& quantities, const LogConstants& constants)
      : query_(query), quantities_(quantities), constants_(constants) {}

  void compile(const std::string& text) {
    const Scope scope{.lookup = [&](const std::string& name, const Place& at) { return look_up(name, at); }};
    const Place place(fmt::format("'{}'", syntax::shorten(text)));
    check_calls(text, place);
    const std::vector parsed{syntax::parse_foreign(text, scope, place)};
    const std::vector root = rewrite_bottom_up(parsed, [&](const Expr& e) { return with_rank(e); });
    for (const Expr& e : postorder(root)) add(e);

    const std::optional<Unit>& unit = dimensions_.back().unit;
    const Quantity* only = root[0].op() == Op::Input ? find(query_.terms_[0].quantity) : nullptr;
    query_.unit_ = only ? only->unit : unit ? to_string(*unit) : "";
    query_.description_ = only && only->name == text && !only->description.empty() ? only->description : text;
  }

 private:
  const Quantity* find(const std::string& name) const {
    const auto found = std::ranges::find(quantities_, name, &Quantity::name);
    return found == quantities_.end() ? nullptr : &*found;
  }

  Expr term(const std::string& name, Term meaning) {
    const Place place = meaning.place;
    meanings_.emplace(name, std::move(meaning));
    return {Op::Input, {}, name, place};
  }

  Expr look_up(const std::string& name, const Place& place) {
    if (const Quantity* quantity = find(name))
      return term(name, {name, over_by_default(quantity->aggregator), 0, place});
    if (const auto found = constants_.find(name); found != constants_.end())
      return literal(name, found->second, place);
    if (name == "pi") return {Op::Literal, {}, std::numbers::pi, place};

    const std::string stem = name.substr(0, name.rfind('.'));
    if (find(stem)) return term(name, {stem, over_named(name.substr(stem.size() + 1), place), 0, place});
    if (stem == "math") throw InputError(place, "there is no module 'math'", "leave out 'math.'");
    if (constants_.contains(stem))
      throw InputError(place, fmt::format("'{}' is a constant, which has no ranks", stem),
                       "leave out the aggregator");
    const std::string unknown = syntax::shorten(stem);
    const bool means_time = (stem == "t" || stem == "time") && find("t_sim");
    throw InputError(place, fmt::format("the log has no quantity or constant '{}'", unknown),
                     means_time ? "the simulated time is 't_sim'" : suggest(unknown, names()));
  }

  std::vector<std::string> names() const {
    std::vector<std::string> known;
    known.reserve(quantities_.size() + constants_.size());
    for (const Quantity& quantity : quantities_) known.push_back(syntax::shorten(quantity.name));
    for (const auto& [name, value] : constants_)
      if (syntax::is_name(name)) known.push_back(syntax::shorten(name));
    return known;
  }

  Expr with_rank(const Expr& e) {
    if (e.op() != Op::Index) return e;
    const Expr& indexed = e.operand(0);
    if (indexed.op() != Op::Input || !find(indexed.attribute().name()))
      throw InputError(e.place(), "only a quantity has ranks",
                       "write its bare name before the brackets: t_step[0]");
    const std::string& name = indexed.attribute().name();
    const int rank = e.attribute().integer();
    return term(fmt::format("{}[{}]", name, rank), {name, Over::Rank, rank, e.place()});
  }

  void add(const Expr& e) {
    slots_.emplace(e, query_.slots_.size());
    dimensions_.push_back(e.op() == Op::Input ? add_term(e) : add_operation(e));
  }

  Dimension add_term(const Expr& e) {
    query_.term_slots_.push_back(slots_.at(e));
    query_.slots_.emplace_back();
    const std::string& unit =
        find(query_.terms_.emplace_back(meanings_.at(e.attribute().name())).quantity)->unit;
    return {unit.empty() ? std::nullopt : std::optional(Unit(unit))};
  }

  Dimension add_operation(const Expr& e) {
    Query::Operation operation{e, slots_.at(e)};
    std::vector<Dimension> in;
    for (const Expr& operand : e.operands())
      in.push_back(dimensions_[operation.operands.emplace_back(slots_.at(operand))]);
    const std::optional<Number> value = is_tensor_op(e.op()) ? std::nullopt : query_.apply(operation);
    if (!value) throw InputError(nearest_place(e), kOnlyPointwise, kOverRanks);
    query_.slots_.push_back(*value);
    const bool is_number = std::ranges::all_of(in, [](const Dimension& d) { return d.number.has_value(); });
    if (!is_number) query_.operations_.push_back(operation);
    return {in.empty() ? Unit() : derived_unit(e.attribute().as<Function>(), in),
            is_number ? if_defined(*value) : std::nullopt};
  }

  Query& query_;
  const std::vector<Quantity>& quantities_;
  const LogConstants& constants_;
  std::map<std::string, Term> meanings_;
  std::unordered_map<Expr, std::size_t> slots_;
  std::vector<Dimension> dimensions_;
};

Query::Query(const std::string& text, const std::vector<Quantity>& quantities,
             const LogConstants& constants) {
  QueryCompiler(*this, quantities, constants).compile(text);
}

std::optional<double> Query::operator()(std::span<const double> terms) {
  for (std::size_t i = 0; i < terms.size(); ++i) slots_[term_slots_[i]].word.real = terms[i];
  for (const Operation& operation : operations_) slots_[operation.slot] = *apply(operation);
  return if_defined(slots_.back());
}

std::optional<Number> Query::apply(const Operation& operation) const {
  std::array<Number, 3> in;
  for (std::size_t i = 0; i < operation.operands.size(); ++i) in.at(i) = slots_[operation.operands[i]];
  return value_of_node(operation.node, std::span(in).first(operation.operands.size()));
}

}  // namespace opflow
