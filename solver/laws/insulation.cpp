#include <opflow/solver/laws/insulation.hpp>

namespace opflow {
namespace {

/// The velocity at which the field's flux carries it, if that flux is linear in it.
std::optional<Expr> velocity_of(const ConservationLaw& law, const Expr& field) {
  const auto flux = law.flux.find(name_of(field));
  if (flux == law.flux.end() || !mentions(flux->second, field)) return std::nullopt;
  const auto flux_at = [&](const Expr& value) {
    return substitute({{"", flux->second}}, {{flux->first, value}})[0].second;
  };
  const Expr q = input(flux->first);
  if (!is_linear_in_derivatives(law, flux_at(grad(q))))
    return std::nullopt;  // The derivative marks the field.
  return flux_at(0 * q + 1) - flux_at(0 * q);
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
