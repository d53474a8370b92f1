#include <opflow/solver/laws/flux_terms.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {
namespace {

/// Rusanov's flux is the mean of the two normal fluxes plus half of this.
Expr dissipation(const ConservationLaw& law, const Expr& field, const Expr& flux) {
  if (!law.wave_speed)
    throw InputError(complaint(
        to_string(flux.place()),
        fmt::format("the flux of '{}' has no numerical flux, and the default one needs a wave speed",
                    name_of(field)),
        fmt::format("give wave_speed, or numerical_flux.{}", name_of(field))));
  const Arg speed = own(abs(own(*law.wave_speed)));  // A negative one would feed the jumps.
  const Expr larger = annotate(own(max(own(interior(speed)), exterior(speed, law.boundaries))), Shape{});
  return larger * jump(field, law.boundaries);
}

}  // namespace

std::string name_of(const Expr& field) {
  if (field.op() == Op::Annotate) return name_of(field.operand(0));
  if (field.op() == Op::Input) return field.attribute().name();
  throw InputError(complaint(to_string(field.place()),
                             fmt::format("'{}' cannot be a field", abbreviate(field)),
                             "make each field with input()"));
}

Expr covered(const ConservationLaw& law, const std::string& boundary) {
  return {Op::Covered, {law.boundaries.expr()}, boundary, {}};
}

Expr with_given_fluxes(const ConservationLaw& law, const std::map<std::string, ConservationLaw::Table>& given,
                       const Expr& field, Expr elsewhere, const std::function<Expr(const Expr&)>& convert) {
  for (const auto& [boundary, fluxes] : given) {
    const auto flux = fluxes.find(name_of(field));
    if (flux == fluxes.end()) continue;
    const Expr normal_flux = expect(interior(own(flux->second)), field, Role::NormalFlux);
    elsewhere = where({covered(law, boundary), normal_flux.place()}, convert(normal_flux), elsewhere);
  }
  return elsewhere;
}

FluxTerms inviscid_terms(const ConservationLaw& law, const Expr& field) {
  const Expr flux = expect(law.flux.at(name_of(field)), field, Role::Flux);
  const Expr own_flux = dot(interior(flux), normal());
  const auto on_boundaries = [&](const Expr& elsewhere) {
    return with_given_fluxes(law, law.boundary_flux, field, elsewhere, std::identity());
  };
  if (const auto numerical = law.numerical_flux.find(name_of(field)); numerical != law.numerical_flux.end()) {
    const Expr common = on_boundaries(expect(numerical->second, field, Role::NormalFlux));
    return {flux, common, lift(own_flux - common)};
  }
  // Twice the mismatch takes fewer operations.
  const Expr damping = dissipation(law, field, flux);
  const Expr twice = with_given_fluxes(law, law.boundary_flux, field,
                                       dot(own(jump(own(flux), law.boundaries)), normal()) - damping,
                                       [&](const Expr& given) { return 2 * (own_flux - given); });
  return {flux, on_boundaries(dot(avg(flux, law.boundaries), normal()) + damping / 2), lift(twice) / 2};
}

}  // namespace opflow
