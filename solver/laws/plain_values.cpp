#include <opflow/solver/laws/plain_values.hpp>

#include <cmath>
#include <unordered_map>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/solver/laws/flux_terms.hpp>

namespace opflow {
namespace {

std::optional<double> arithmetic_on(Function f, double a, double b) {
  switch (f) {
    case Function::Negate: return -a;
    case Function::Add: return a + b;
    case Function::Subtract: return a - b;
    case Function::Multiply: return a * b;
    case Function::Divide: return a / b;
    case Function::Power: return std::pow(a, b);
    default: return std::nullopt;
  }
}

void require_zero_for_tensor(const Expr& term, const Expr& field, const Place& place) {
  if (plain_number(term) != 0.0)
    throw TypeError(place,
                    fmt::format("'{}' is a scalar, but the field '{}' has several components",
                                abbreviate(term), name_of(field)),
                    "give a value for each component, as in [0, -g]; only 0 stands for them all");
}

}  // namespace

std::optional<double> plain_number(const Expr& e) {
  std::unordered_map<Expr, double> values;
  for (const Expr& node : postorder({&e, 1})) {
    const Attribute& attribute = node.attribute();
    std::optional<double> value;
    if (node.op() == Op::Annotate)
      value = values.at(node.operand(0));
    else if (node.op() == Op::Pointwise)
      value = arithmetic_on(attribute.as<Function>(), values.at(node.operands().front()),
                            values.at(node.operands().back()));
    else if (node.op() == Op::Literal && std::holds_alternative<double>(attribute))
      value = attribute.as<double>();
    else if (node.op() == Op::Literal && std::holds_alternative<std::int64_t>(attribute))
      value = static_cast<double>(attribute.as<std::int64_t>());
    if (!value) return std::nullopt;
    values.emplace(node, *value);
  }
  return values.at(e);
}

Type known_type(const Expr& e) { return Operator{{"e", e}}.result_types().at("e"); }

void refuse_scalar_for_tensor(const Expr& term, const Expr& field) {
  if (known_type(field).shape.value_or(Shape{}).size() > 1 && known_type(term).shape == Shape{})
    require_zero_for_tensor(term, field, nearest_place(term));
}

void refuse_scalars_for_tensors(const NamedExprs& results, const Types& types) {
  const auto size = [&](const Expr& e) { return types.at(e).type.shape->size(); };
  for (const Expr& e : postorder(values_of(results))) {
    if (e.attribute() != Attribute(Role::Value) || size(e) == 1 || size(e.operand(0)) > 1) continue;
    require_zero_for_tensor(e.operand(0), e.operand(1), nearest_place(e));
  }
}

}  // namespace opflow
