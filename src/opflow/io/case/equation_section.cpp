#include <opflow/io/case/equation_section.hpp>

namespace opflow {
namespace {

ViscousScheme read_scheme(const Entry& entry) {
  if (entry.string == "br1") return ViscousScheme::Br1;
  if (entry.string == "ldg") return ViscousScheme::Ldg;
  if (entry.string != "ip") entry.mismatch(R"("br1", "ldg" or "ip")");
  return ViscousScheme::InteriorPenalty;
}

void read_viscosity(const Entry& equation, TypeChecks& checked, ConservationLaw& law) {
  law.viscous_flux = checked.terms(equation.members_of("viscous_flux"), Role::Flux);
  if (const Entry* scheme = equation.find("viscous_scheme")) law.viscous_scheme = read_scheme(*scheme);
  if (const Entry* penalty = equation.find("penalty")) law.penalty = checked.magnitude(*penalty, "penalty");
  if (const Entry* rate = equation.find("diffusivity"))
    law.diffusivity = checked.magnitude(*rate, "diffusivity");
}

}  // namespace

void check_equation_keys(const Entry& root) {
  if (const Entry* equation = root.find("equation"))
    equation->allow({"fields", "flux", "numerical_flux", "wave_speed", "rhs", "viscous_flux",
                     "viscous_scheme", "penalty", "diffusivity", "quadrature"},
                    {"model"});
}

ConservationLaw read_law(const Entry& root, const Definitions& definitions, TypeChecks& checked) {
  const Entry& equation = *root.find("equation");
  ConservationLaw law{
      .flux = checked.terms(equation.members_of("flux"), Role::Flux),
      .numerical_flux = checked.terms(equation.members_of("numerical_flux"), Role::NormalFlux),
      .rhs = checked.terms(equation.members_of("rhs"), Role::Value),
      .boundaries = checked.boundaries()};
  for (const auto& field : definitions.fields()) law.fields.push_back(field.input);
  if (const Entry* speed = equation.find("wave_speed"))
    law.wave_speed = checked.magnitude(*speed, "wave speed");
  read_viscosity(equation, checked, law);
  if (const Entry* degree = equation.find("quadrature"))
    law.quadrature = static_cast<int>(degree->whole_number(0, Domain::kMaxQuadrature));
  for (const Entry& condition : root.members_of("boundary")) {
    if (condition.kind != Entry::Kind::Table) continue;
    if (condition.find("numerical_flux"))
      law.boundary_flux[condition.name] = checked.boundary_fluxes(condition.members_of("numerical_flux"));
    if (condition.find("viscous_flux"))
      law.boundary_viscous_flux[condition.name] =
          checked.boundary_fluxes(condition.members_of("viscous_flux"));
  }
  return law;
}

}  // namespace opflow
