// Flux differencing, and its blend with finite volumes on subcells.
#include <opflow/core/expr/pairs.hpp>
#include <opflow/solver/laws/flux_terms.hpp>

namespace opflow {
namespace {

std::optional<Expr> entry_for(const ConservationLaw::Table& table, const Expr& field) {
  const auto found = table.find(name_of(field));
  return found == table.end() ? std::nullopt : std::optional(expect(found->second, field, Role::NormalFlux));
}

Expr central_flux(const ConservationLaw& law, const Expr& field) {
  return dot(avg(expect(law.flux.at(name_of(field)), field, Role::Flux), law.boundaries), normal());
}

/// A typed two-point flux serves on faces too. A model's gives way to Rusanov's, which is entropy-stable as
/// well, costs less and keeps the means positive.
Expr lifted_flux(const ConservationLaw& law, const Expr& field) {
  const auto lifted = [&](Expr multiple, int factor) {
    if (const auto terms = entry_for(law.model.nonconservative, field)) multiple = multiple + factor * *terms;
    const auto times = [&](const Expr& given) { return factor * given; };
    return lumped_lift(with_given_fluxes(law, law.boundary_flux, field, multiple, times)) / factor;
  };
  if (const auto given = entry_for(law.numerical_flux, field)) return lifted(*given, 1);
  require_wave_speed(law, field);
  const std::optional<Expr> two_point = entry_for(law.two_point_flux, field);
  if (two_point && !law.model.owns_two_point_flux) return lifted(*two_point + dissipation(law, field) / 2, 1);
  // Twice the flux takes fewer operations.
  const Expr flux = expect(law.flux.at(name_of(field)), field, Role::Flux);
  return lifted(dot(interior(flux) + exterior(flux, law.boundaries), normal()) + dissipation(law, field), 2);
}

Expr with_nonconservative(const ConservationLaw& law, const Expr& field, Expr (*sum)(const Expr&, Pairs),
                          const Expr& conservative) {
  const std::optional<Expr> terms = entry_for(law.model.nonconservative, field);
  return terms ? conservative + sum(*terms, Pairs::OneSided) : conservative;
}

Expr finite_volumes(const ConservationLaw& law, const Expr& field) {
  if (const auto own = entry_for(law.model.subcell_flux, field))
    return subcell_differences(*own, Pairs::OneSided);
  // Nothing is known of a user's numerical flux, so it is taken from both sides.
  const Expr sum = law.wave_speed
                       ? subcell_differences(central_flux(law, field) + dissipation(law, field) / 2)
                       : subcell_differences(law.numerical_flux.at(name_of(field)), Pairs::OneSided);
  return with_nonconservative(law, field, subcell_differences, sum);
}

}  // namespace

Expr transport_on_lines(const ConservationLaw& law, const Expr& field, const std::optional<Expr>& blending) {
  const Expr on_faces = lifted_flux(law, field);
  const std::optional<Expr> two_point = entry_for(law.two_point_flux, field);
  Expr volume = with_nonconservative(law, field, flux_differences,
                                     flux_differences(two_point ? *two_point : central_flux(law, field)));
  if (blending) volume = (1 - *blending) * volume + *blending * finite_volumes(law, field);
  return -(volume + on_faces);
}

}  // namespace opflow
