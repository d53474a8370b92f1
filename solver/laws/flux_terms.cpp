#include <opflow/solver/laws/flux_terms.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {

void require_wave_speed(const ConservationLaw& law, const Expr& field) {
  if (!law.wave_speed)
    throw InputError(
        nearest_place(law.flux.at(name_of(field))),
        fmt::format("the flux of '{}' has no numerical flux, and the default one needs a wave speed",
                    name_of(field)),
        fmt::format("give wave_speed, or numerical_flux.{}", name_of(field)));
}

std::string name_of(const Expr& field) {
  if (field.op() == Op::Annotate) return name_of(field.operand(0));
  if (field.op() == Op::Input) return field.attribute().name();
  throw InputError(field.place(), fmt::format("'{}' cannot be a field", abbreviate(field)),
                   "make each field with input()");
}

bool has_typed_two_point_flux(const ConservationLaw& law, const std::string& field) {
  const auto given = law.two_point_flux.find(field), own = law.model.two_point_flux.find(field);
  return given != law.two_point_flux.end() && (own == law.model.two_point_flux.end() || *own != *given);
}

Expr covered(const ConservationLaw& law, const std::string& boundary) {
  return {Op::Covered, {law.boundaries.expr()}, boundary, {}};
}

Expr at_boundary(const ConservationLaw& law) {
  Expr any(false);
  for (const Expr& condition : law.boundaries.expr().operands())
    any = any == Expr(false) ? covered(law, condition.attribute().name())
                             : any || covered(law, condition.attribute().name());
  return any;
}

bool gives_flux(const GivenFluxes& given, const Expr& condition, const std::string& field) {
  const auto fluxes = given.find(condition.attribute().name());
  return fluxes != given.end() && fluxes->second.contains(field);
}

Expr with_given_fluxes(const ConservationLaw& law, const GivenFluxes& given, const Expr& field,
                       Expr elsewhere, const std::function<Expr(const Expr&)>& convert) {
  for (const auto& [boundary, fluxes] : given) {
    const auto flux = fluxes.find(name_of(field));
    if (flux == fluxes.end()) continue;
    const PlaceScope scope(nearest_place(flux->second));
    const Expr data(Op::Interior, {flux->second}, /*attribute=*/true, current_place());
    elsewhere = where(covered(law, boundary), convert(expect(data, field, Role::NormalFlux)), elsewhere);
  }
  return elsewhere;
}

Expr larger_speed(const ConservationLaw& law) {
  const Expr speed = abs(*law.wave_speed);  // A negative one would feed the jumps.
  return annotate(max(interior(speed), exterior(speed, law.boundaries)), Shape{});
}

Expr dissipation(const ConservationLaw& law, const Expr& field) {
  const Expr step = jump(field, law.boundaries);
  const auto& potential = law.model.potential;
  const bool is_level = potential && potential->level == name_of(field);
  return larger_speed(law) * (is_level ? step + jump(potential->height, law.boundaries) : step);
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
  require_wave_speed(law, field);
  // Twice the mismatch takes fewer operations.
  const Expr damping = dissipation(law, field);
  const Expr twice =
      with_given_fluxes(law, law.boundary_flux, field, dot(jump(flux, law.boundaries), normal()) - damping,
                        [&](const Expr& given) { return 2 * (own_flux - given); });
  return {flux, on_boundaries(dot(avg(flux, law.boundaries), normal()) + damping / 2), lift(twice) / 2};
}

}  // namespace opflow
