#include <opflow/io/case/equation_section.hpp>

namespace opflow {

void check_equation_keys(const Entry& root) {
  if (const Entry* equation = root.find("equation"))
    equation->allow({"fields", "flux", "numerical_flux", "wave_speed", "rhs"},
                    {"viscous_flux", "viscous_scheme", "quadrature", "model"});
  for (const Entry& condition : root.members_of("boundary"))
    if (condition.kind == Entry::Kind::Table && condition.find("viscous_flux"))
      condition.find("viscous_flux")->unsupported();
}

ConservationLaw read_law(const Entry& root, const Definitions& definitions, TypeChecks& checked) {
  const Entry& equation = *root.find("equation");
  ConservationLaw law{
      .flux = checked.terms(equation.members_of("flux"), Role::Flux),
      .numerical_flux = checked.terms(equation.members_of("numerical_flux"), Role::NormalFlux),
      .rhs = checked.terms(equation.members_of("rhs"), Role::Value),
      .boundaries = checked.boundaries()};
  for (const auto& field : definitions.fields()) law.fields.push_back(field.input);
  if (const Entry* speed = equation.find("wave_speed")) law.wave_speed = checked.wave_speed(*speed);
  for (const Entry& condition : root.members_of("boundary"))
    if (condition.kind == Entry::Kind::Table && condition.find("numerical_flux"))
      law.boundary_flux[condition.name] = checked.boundary_fluxes(condition.members_of("numerical_flux"));
  return law;
}

}  // namespace opflow
