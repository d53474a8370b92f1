#include <opflow/arrays/loop/index_expr.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace opflow::loop {
namespace {

/// Affine arithmetic recurses, and no sensible subscript comes near this.
constexpr std::size_t kLargestAffine = 2000;

std::optional<Set> to_set(const Expr& e);

std::optional<Affine> to_affine(const Expr& whole) {
  const Expr& e = bare(whole);
  if (const auto value = literal_integer(e)) return Affine(*value);
  if (e.op() == Op::Input) return Affine::named(name_of(e));
  if (e.op() != Op::Pointwise) return std::nullopt;
  const auto f = e.attribute().as<Function>();
  const Expr &left = e.operand(f == Function::Where ? 1 : 0), &right = e.operands().back();
  const auto a = to_affine(left), b = a && arity(f) > 1 ? to_affine(right) : a;
  if (!b) return std::nullopt;
  switch (f) {
    case Function::Negate: return *a * -1;
    case Function::Abs: return larger(*a, *a * -1);
    case Function::Add: return *a + *b;
    case Function::Subtract: return *a - *b;
    case Function::Min: return smaller(*a, *b);
    case Function::Max: return larger(*a, *b);
    case Function::Where: {
      const auto condition = to_set(e.operand(0));
      return condition ? std::optional(a->on(*condition).or_else(*b)) : std::nullopt;
    }
    case Function::Multiply:
      if (const auto factor = constant_integer(left)) return *b * *factor;
      if (const auto factor = constant_integer(right)) return *a * *factor;
      return std::nullopt;
    case Function::FloorDivide:
    case Function::Modulo: {
      const std::int64_t divisor = constant_integer(right).value_or(0);
      if (divisor == 0) return std::nullopt;
      return f == Function::Modulo ? *a - *a / divisor * divisor : *a / divisor;
    }
    default: return std::nullopt;
  }
}

std::optional<Set> to_set(const Expr& e) {
  if (const bool* truth = std::get_if<bool>(&e.attribute())) return *truth ? Set() : Set::nothing();
  if (e.op() != Op::Pointwise) return std::nullopt;
  const auto f = e.attribute().as<Function>();
  if (is_logical(f)) {
    const auto a = to_set(e.operand(0)), b = a && f != Function::Not ? to_set(e.operand(1)) : a;
    if (!b) return std::nullopt;
    return f == Function::And ? *a & *b : f == Function::Or ? *a | *b : Set() - *a;
  }
  if (!is_comparison(f)) return std::nullopt;
  const auto a = to_affine(e.operand(0)), b = to_affine(e.operand(1));
  if (!a || !b) return std::nullopt;
  switch (f) {
    case Function::Less: return *a < *b;
    case Function::LessEqual: return *a <= *b;
    case Function::Greater: return *b < *a;
    case Function::GreaterEqual: return *b <= *a;
    case Function::Equal: return same(*a, *b);
    default: return Set() - same(*a, *b);
  }
}

}  // namespace

void add_names(Names& names, const Names& more) {
  for (const std::string& name : more)
    if (!has(names, name)) names.push_back(name);
}

Names joined(Names names, const Names& more) {
  add_names(names, more);
  return names;
}

Expr integer(const std::string& name, const Place& place) { return {Op::Input, {}, name, place}; }

Expr load(const std::string& variable, std::vector<Expr> subscripts, const Place& place) {
  return {Op::Load, std::move(subscripts), variable, place};
}

std::optional<std::int64_t> literal_integer(const Expr& e) {
  const auto* value = e.op() == Op::Literal ? std::get_if<std::int64_t>(&e.attribute()) : nullptr;
  return value ? std::optional(*value) : std::nullopt;
}

const Expr& bare(const Expr& e) {
  const bool widens = e.op() == Op::Cast && literal_integer(e.operand(0)) &&
                      e.attribute().as<Type>().dtype ==
                          (std::in_range<int>(*literal_integer(e.operand(0))) ? DType::Int32 : DType::Int64);
  return widens || e.op() == Op::Annotate ? bare(e.operand(0)) : e;
}

Expr widened(const Expr& subscript) { return subscript + cast(0, DType::Int32); }

bool is_widened(const Expr& e) { return applies(e, Function::Add) && e == widened(e.operand(0)); }

std::vector<Expr> nodes_of(const Expr& e) { return postorder({&e, 1}); }

Names integers_in(const Expr& e) {
  Names names;
  for (const Expr& node : nodes_of(e))
    if (node.op() == Op::Input) names.push_back(name_of(node));
  return names;
}

Names loaded_in(const std::vector<Expr>& roots) {
  Names names;
  for (const Expr& e : postorder(roots))
    if (is_load(e)) add_names(names, {name_of(e)});
  return names;
}

Expr rewritten(const Expr& e, const std::function<Expr(const Expr&)>& rule) {
  return rewrite_bottom_up({&e, 1}, rule).front();
}

Expr substituted(const Expr& e, const std::map<std::string, Expr>& values) {
  return rewritten(e, [&](const Expr& node) {
    if (is_load(node)) {
      std::vector<Expr> subscripts = subscripts_of(node);
      for (Expr& subscript : subscripts)
        if (affine(subscript)) subscript = rewritten(subscript, bare);
      return load(name_of(node), std::move(subscripts), node.place());
    }
    const auto found = node.op() == Op::Input ? values.find(name_of(node)) : values.end();
    if (found == values.end()) return node;
    if (!integers_in(found->second).empty()) return found->second;
    const std::int64_t value = value_at(found->second, {});
    return cast(value, std::in_range<int>(value) ? DType::Int32 : DType::Int64);
  });
}

Expr spelled(const Expr& e) {
  return rewritten(
      e, [](const Expr& node) { return is_load(node) ? integer(text_of(node), node.place()) : node; });
}

std::string text_of(const Expr& e) { return abbreviate(rewritten(e, bare), 1 << 20); }

std::string text_of(const std::vector<Expr>& list) {
  Names texts;
  for (const Expr& e : list) texts.push_back(text_of(e));
  return fmt::format("[{}]", fmt::join(texts, ", "));
}

std::string text_of(const LoopParameters& values) {
  std::string text;
  for (const auto& [name, value] : values)
    text += fmt::format("{}{} = {}", text.empty() ? "" : ", ", name, value);
  return text;
}

std::optional<Affine> affine(const Expr& e) {
  return nodes_of(e).size() > kLargestAffine ? std::nullopt : to_affine(e);
}

std::optional<Set> affine_condition(const Expr& e) {
  return nodes_of(e).size() > kLargestAffine ? std::nullopt : to_set(e);
}

bool is_indirect(const Expr& access) {
  return std::ranges::any_of(access.operands(), [](const Expr& subscript) { return !affine(subscript); });
}

std::int64_t value_at(const Expr& e, const LoopParameters& values) {
  if (e.op() == Op::Input) return values.at(name_of(e));
  std::array<Number, 3> operands;
  for (std::size_t i = 0; i < e.operands().size(); ++i)
    operands.at(i) = {{.integer = value_at(e.operand(i), values)}, DType::Int64};
  return value_of_node(e, std::span(operands).first(e.operands().size()))
      .value()
      .to(DType::Int64)
      .word.integer;
}

Expr everywhere(const Affine& partial, std::int64_t otherwise) {
  for (const auto& [where, formula] : partial.pieces())
    if ((formula < partial).empty() && (partial < formula).empty()) return formula.expr({});
  return partial.or_else(otherwise).expr({});
}

std::optional<Window> window_of(const Set& set, const Affine& value, const Names& known) {
  if (set.empty()) return Window{0, 1};
  // The lowest value has pieces for the first and last tiles. One of its formulas mostly serves them all.
  const Affine lowest = set.lowest(value, known);
  std::vector<Affine> origins{0};
  for (const auto& [where, formula] : lowest.pieces()) origins.push_back(formula);
  origins.push_back(lowest.or_else(0));
  std::optional<Window> best;
  for (const Affine& origin : origins)
    if (const auto range = set.range(value - origin); range && (!best || range->size() < best->size))
      best = Window{origin + range->first, range->size()};
  return best;
}

}  // namespace opflow::loop
