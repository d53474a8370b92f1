#include <opflow/solver/laws/plain_values.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/solver/laws/flux_terms.hpp>

namespace opflow {
namespace {

void require_zero_for_tensor(const Expr& term, const Expr& field, const Place& place) {
  if (constant_value(term) != 0.0)
    throw TypeError(place,
                    fmt::format("'{}' is a scalar, but the field '{}' has several components",
                                abbreviate(term), name_of(field)),
                    "give a value for each component, as in [0, -g]; only 0 stands for them all");
}

}  // namespace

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
