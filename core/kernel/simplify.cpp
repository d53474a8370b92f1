#include <opflow/core/kernel/simplify.hpp>

#include <algorithm>
#include <cmath>

namespace opflow::kernel {
namespace {

/// Beyond this exponent, repeated squaring loses more digits than pow() does.
constexpr double kLargestExpandedPower = 16;

std::optional<double> number(const Graph& graph, Id id) {
  if (graph[id].kind != Kind::Constant) return std::nullopt;
  return to_double(graph[id].constant, graph[id].dtype);
}

std::optional<Id> negated(const Graph& graph, Id id) {
  return graph[id].is(Function::Negate) ? std::optional(graph[id].operands[0]) : std::nullopt;
}

Id negate(Graph& graph, Id a) { return graph.apply(Function::Negate, {a}); }

/// A wave speed is often a sum of two magnitudes, and needs no abs() around it.
std::optional<Id> simplify_abs(const Graph& graph, Id a) {
  const auto positive = [&](Id id) { return graph[id].is(Function::Abs) || graph[id].is(Function::Sqrt); };
  const bool is_sum = graph[a].is(Function::Add) && is_real(graph[a].dtype);
  return is_sum && std::ranges::all_of(graph[a].operands, positive) ? std::optional(a) : std::nullopt;
}

std::optional<Id> simplify_sum(Graph& graph, Id a, Id b, bool subtract) {
  if (graph.equals(b, 0)) return a;
  // A material that turns out to be constant in each element then has no variation to integrate.
  if (subtract && a == b && within(graph[a].extent, Extent::Element))
    return graph.constant(0.0, graph[a].dtype);
  if (graph.equals(a, 0)) return subtract ? negate(graph, b) : b;
  if (const auto minus_b = negated(graph, b))
    return subtract ? graph.add(a, *minus_b) : graph.subtract(a, *minus_b);
  if (const auto minus_a = negated(graph, a); minus_a && !subtract) return graph.subtract(b, *minus_a);
  return std::nullopt;
}

std::optional<Id> simplify_product(Graph& graph, Id a, Id b) {
  for (const auto& [factor, other] : {std::pair(a, b), std::pair(b, a)}) {
    if (graph.equals(factor, 0)) return graph.constant(0.0, graph[a].dtype);
    if (graph.equals(factor, 1)) return other;
    if (graph.equals(factor, -1)) return negate(graph, other);
    if (const auto minus = negated(graph, factor)) return negate(graph, graph.multiply(*minus, other));
  }
  return std::nullopt;
}

std::optional<Id> simplify_quotient(Graph& graph, Id a, Id b) {
  int exponent = 0;
  const auto divisor = number(graph, b);
  if (!divisor || std::abs(std::frexp(*divisor, &exponent)) != 0.5 || std::abs(exponent) > 100)
    return std::nullopt;
  return graph.multiply(a, graph.constant(1 / *divisor, graph[a].dtype));
}

std::optional<Id> simplify_power(Graph& graph, Id base, Id exponent) {
  const DType dtype = graph[base].dtype;
  const auto n = number(graph, exponent);
  if (n == 0.5) return graph.apply(Function::Sqrt, {base});
  if (!n || *n != std::floor(*n) || (is_real(dtype) && std::abs(*n) > kLargestExpandedPower))
    return std::nullopt;
  const Id one = graph.constant(1.0, dtype);
  Id power = one;
  for (auto left = static_cast<std::uint64_t>(std::abs(*n)); left > 0; left /= 2) {
    if (left % 2) power = graph.multiply(power, base);
    if (left > 1) base = graph.multiply(base, base);
  }
  return *n < 0 ? graph.apply(Function::Divide, {one, power}) : power;
}

std::optional<Id> simplify_apply(Graph& graph, const Value& value) {
  const Id a = value.operands.front(), b = value.operands.back();
  const DType dtype = graph[b].dtype;
  const bool integer_power = value.is(Function::Power) && !is_real(dtype);
  if (!is_real(dtype) && (value.is(Function::Floor) || value.is(Function::Ceil))) return a;
  if (!is_real(dtype) && (value.is(Function::IsFinite) || value.is(Function::IsNan)))
    return graph.constant(value.is(Function::IsFinite) ? 1.0 : 0.0, DType::Bool);
  if (!integer_power &&
      std::ranges::all_of(value.operands, [&](Id id) { return number(graph, id).has_value(); })) {
    std::array<Word, 3> words{};
    std::ranges::transform(value.operands, words.begin(), [&](Id id) { return graph[id].constant; });
    return graph.constant(compute(value.function, dtype, words[0], words[1], words[2]), value.dtype);
  }
  switch (value.function) {
    case Function::Negate: return negated(graph, a);
    case Function::Add: return simplify_sum(graph, a, b, false);
    case Function::Subtract: return simplify_sum(graph, a, b, true);
    case Function::Multiply: return simplify_product(graph, a, b);
    case Function::Divide: return simplify_quotient(graph, a, b);
    case Function::Power: return simplify_power(graph, a, b);
    case Function::Abs: return simplify_abs(graph, a);
    case Function::LogMean:
    case Function::Min:
    case Function::Max: return a == b ? std::optional(a) : std::nullopt;
    case Function::Where:
      if (graph.equals(a, 1)) return value.operands[1];
      return graph.equals(a, 0) || value.operands[1] == b ? std::optional(b) : std::nullopt;
    default: return std::nullopt;
  }
}

std::optional<Id> simplify_matrix_product(Graph& graph, const Value& value) {
  Value rest = value;
  for (auto i = std::ssize(value.operands) - 1; i >= 0; --i) {
    if (!graph.equals(value.operands[i], 0)) continue;
    rest.operands.erase(rest.operands.begin() + i);
    rest.matrices.erase(rest.matrices.begin() + i);
  }
  if (rest.operands.empty()) return graph.constant(0.0, value.dtype);
  return rest == value ? std::nullopt : std::optional(graph.insert(std::move(rest)));
}

}  // namespace

std::optional<Id> simplify(Graph& graph, const Value& value) {
  if (value.operands.empty()) return std::nullopt;
  const Id a = value.operands[0];
  switch (value.kind) {
    case Kind::Apply: return simplify_apply(graph, value);
    case Kind::Convert:
      if (graph[a].dtype == value.dtype) return a;
      if (!number(graph, a)) return std::nullopt;
      return graph.constant(convert(graph[a].constant, graph[a].dtype, value.dtype), value.dtype);
    case Kind::Derivative:
      if (!within(graph[a].extent, Extent::Element)) return std::nullopt;
      return graph.constant(0.0, value.dtype);
    case Kind::Product: return simplify_matrix_product(graph, value);
    case Kind::OwnProduct:
      if (value.operands.size() > 2 || !graph.equals(value.operands[1], 0)) return std::nullopt;
      return value.operands[1];
    case Kind::WeakDerivative:
    case Kind::Projection:
    case Kind::LineTerm:
    case Kind::PointSource:
    case Kind::Lift: return graph.equals(a, 0) ? std::optional(a) : std::nullopt;
    case Kind::Partner:
      if (value.index == 1) return graph.equals(a, 0) ? std::optional(a) : std::nullopt;
      [[fallthrough]];
    case Kind::At:
    case Kind::Interior: return within(graph[a].extent, Extent::Element) ? std::optional(a) : std::nullopt;
    case Kind::Exterior: return graph[a].extent == Extent::Uniform ? std::optional(a) : std::nullopt;
    default: return std::nullopt;
  }
}

}  // namespace opflow::kernel
