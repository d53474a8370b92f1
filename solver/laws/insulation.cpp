#include <opflow/solver/laws/insulation.hpp>

#include <opflow/core/expr/tangent.hpp>

namespace opflow {
namespace {

/// The velocity at which the field's flux carries it, if that flux is linear in it.
std::optional<Expr> velocity_of(const ConservationLaw& law, const Expr& field) {
  const auto flux = law.flux.find(name_of(field));
  const Expr& q = without_annotations(field);
  const auto is_variable = [&](const Expr& e) { return e == q || is_field_derivative(law, e); };
  if (flux == law.flux.end() || !contains(flux->second, q) || !is_linear_formula(flux->second, is_variable))
    return std::nullopt;
  return secant([&](const Expr& s) { return substitute({*flux}, {{flux->first, 0 * q + s}})[0].second; });
}

}  // namespace

std::optional<Expr> insulated_faces(const ConservationLaw& law, const Expr& field) {
  const std::optional<Expr> carrier = velocity_of(law, field);
  if (!carrier) return std::nullopt;
  const Expr velocity = interior(*carrier);
  const Expr crossing = length(dot(velocity, normal())) - kTangentialFlow * length(velocity);

  std::optional<Expr> insulated;
  for (const Expr& condition : law.boundaries.expr().operands()) {
    if (!leaves_viscous_terms_open(law, condition, name_of(field))) continue;
    // By element, since an outflow may come to rest at a point, as it does at a wall.
    const Expr open = covered(law, condition.attribute().name());
    const Expr faces = open && element_maximum(where(open, crossing, 0)) <= 0;
    insulated = insulated ? *insulated || faces : faces;
  }
  return insulated;
}

}  // namespace opflow
