#include <opflow/core/expr/evaluator.hpp>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include <opflow/core/expr/graph.hpp>

namespace opflow {
namespace {

constexpr double kBeyondInt64 = 0x1p63;

bool is_true(const Number& condition) { return condition.to(DType::Bool).word.integer != 0; }

/// Of a function that needs all of its one or two operands.
Number apply_strictly(Function f, const Number& a, const Number& b) {
  using enum Function;
  using enum DType;
  const auto group = properties(f).group;
  const auto compute = [&](DType in, DType out) {
    const bool by_zero = f == Power ? a.real() == 0 && b.real() < 0
                                    : (f == Divide || f == FloorDivide || f == Modulo) && b.real() == 0;
    return Number{kernel::compute(f, in, a.to(in).word, b.to(in).word), out,
                  by_zero || a.divides_by_zero || b.divides_by_zero};
  };
  const bool are_whole = !is_real(a.dtype) && !is_real(b.dtype);
  if (group == FunctionProperties::Logical) return compute(Bool, Bool);
  if (group == FunctionProperties::Predicate) return compute(are_whole ? Int64 : Float64, Bool);
  const Number real = compute(Float64, Float64);
  const bool gives_fractions = group == FunctionProperties::RealFunction || f == Divide;
  if (!are_whole || gives_fractions || (f == Power && b.real() < 0)) return real;
  if (std::abs(real.word.real) >= kBeyondInt64 && !real.divides_by_zero) return real;
  return f == Power || f == Floor || f == Ceil ? real.to(Int64) : compute(Int64, Int64);
}

std::optional<Number> apply_to_numbers(Function f, std::span<const Number> in) {
  using enum Function;
  const Number& a = in.front();
  if (f == Complex) return std::nullopt;
  if (f == Real || f == Conj || f == Imag) return f == Imag ? Number{} : a;
  if ((f == And || f == Or) && is_true(a) == (f == Or)) return a.to(DType::Bool);
  if (f != Where) return apply_strictly(f, a, in.back());
  Number chosen = in[is_true(a) ? 1 : 2].to(std::max(in[1].dtype, in[2].dtype));
  chosen.divides_by_zero |= a.divides_by_zero;
  return chosen;
}

}  // namespace

Number Number::to(DType other) const {
  return {other == dtype ? word : kernel::convert(word, dtype, other), other, divides_by_zero};
}

std::optional<Number> value_of_node(const Expr& node, std::span<const Number> operands) {
  using enum DType;
  const Attribute& attribute = node.attribute();
  switch (node.op()) {
    case Op::Literal:
      if (const auto* real = std::get_if<double>(&attribute)) return Number{{.real = *real}};
      if (const auto* truth = std::get_if<bool>(&attribute)) return Number{{.integer = *truth}, Bool};
      return Number{{.integer = attribute.as<std::int64_t>()}, Int64};
    case Op::Pointwise: return apply_to_numbers(attribute.as<Function>(), operands);
    case Op::Annotate: return operands[0];
    case Op::Cast:
      // Arithmetic on other integers would soon wrap around.
      if (const DType to = *attribute.as<Type>().dtype;
          is_real(to) || to == Bool || to == Int32 || to == Int64)
        return operands[0].to(to);
      [[fallthrough]];
    default: return std::nullopt;
  }
}

std::optional<Number> value_of_formula(const Expr& e) {
  std::unordered_map<Expr, Number> values;
  for (const Expr& node : postorder({&e, 1})) {
    std::vector<Number> operands;
    for (const Expr& operand : node.operands()) operands.push_back(values.at(operand));
    const std::optional<Number> value = value_of_node(node, operands);
    if (!value) return std::nullopt;
    values.emplace(node, *value);
  }
  return values.at(e).dtype == DType::Bool ? std::nullopt : std::optional(values.at(e));
}

std::optional<double> constant_value(const Expr& e) {
  const std::optional<Number> value = value_of_formula(e);
  // A division of whole numbers by zero gives 0, which must not pass for a value.
  if (!value || (value->divides_by_zero && std::isfinite(value->real()))) return std::nullopt;
  return value->real();
}

std::optional<std::int64_t> constant_integer(const Expr& e) {
  const std::optional<Number> value = value_of_formula(e);
  if (!value || value->divides_by_zero) return std::nullopt;
  const double real = value->real();
  const bool is_whole = !is_real(value->dtype) || (real == std::floor(real) && std::abs(real) < kBeyondInt64);
  return is_whole ? std::optional(value->to(DType::Int64).word.integer) : std::nullopt;
}

}  // namespace opflow
