#include <opflow/io/case/equation_section.hpp>

#include <opflow/core/base/logging.hpp>
#include <opflow/io/case/point_sections.hpp>
#include <opflow/io/case/sponge_keys.hpp>
#include <opflow/io/case/time_section.hpp>
#include <opflow/solver/laws/derivatives.hpp>
#include <opflow/solver/laws/scheme_checks.hpp>

namespace opflow {
namespace {

ViscousScheme read_scheme(const Entry& entry) {
  if (entry.string == "br1") return ViscousScheme::Br1;
  if (entry.string == "ldg") return ViscousScheme::Ldg;
  if (entry.string != "ip") entry.mismatch(R"("br1", "ldg" or "ip")");
  return ViscousScheme::InteriorPenalty;
}

/// The model's law, once the values that it is given have passed their checks.
ConservationLaw model_law(const Entry& root, Definitions& definitions, TypeChecks& checked) {
  const ModelSection& model = *definitions.model();
  for (const Blank& blank : model.blueprint().parameters())
    if (const Entry* entry = model.parameter(blank.name))
      checked.check_blank(*entry, blank, /*on_boundary=*/false);
  for (const Entry& boundary : root.members_of("boundary")) {
    const Recipe* condition = model.condition(boundary);
    if (!condition || boundary.kind != Entry::Kind::Table) continue;
    for (const Blank& blank : model.blueprint().data_of(*condition))
      if (const Entry* entry = boundary.find(blank.name))
        checked.check_blank(*entry, blank, /*on_boundary=*/true);
  }
  ConservationLaw law = model.blueprint().filled_law(definitions.filling(model.entry()));
  law.flux.merge(checked.terms(root.find("equation")->members_of("flux"), Role::Flux));
  return law;
}

ConservationLaw own_law(const Entry& equation, const Definitions& definitions, TypeChecks& checked) {
  ConservationLaw law{.flux = checked.terms(equation.members_of("flux"), Role::Flux)};
  for (const auto& field : definitions.fields()) law.fields.push_back(field.input);
  return law;
}

void read_scheme_settings(const Entry& equation, TypeChecks& checked, ConservationLaw& law) {
  if (const Entry* scheme = equation.find("viscous_scheme")) law.viscous_scheme = read_scheme(*scheme);
  if (const Entry* penalty = equation.find("penalty")) law.penalty = checked.penalty(*penalty);
  if (const Entry* rate = equation.find("diffusivity"))
    law.diffusivity = checked.magnitude(*rate, "diffusivity");
  if (const Entry* degree = equation.find("quadrature"))
    law.quadrature = static_cast<int>(degree->whole_number(0, Domain::kMaxQuadrature));
}

/// They replace a model's, field by field.
void read_face_fluxes(const Entry& equation, TypeChecks& checked, ConservationLaw& law) {
  for (const auto& [name, flux] : checked.terms(equation.members_of("numerical_flux"), Role::NormalFlux))
    law.numerical_flux.insert_or_assign(name, flux);
  for (const auto& [name, flux] : checked.terms(equation.members_of("two_point_flux"), Role::NormalFlux))
    law.two_point_flux.insert_or_assign(name, flux);
}

ShockCapturing read_capturing(const Entry& entry) {
  if (entry.kind == Entry::Kind::Boolean)
    return entry.flag() ? ShockCapturing::Always : ShockCapturing::Never;
  if (entry.string != "automatic") entry.mismatch(R"("automatic", true or false)");
  return ShockCapturing::Automatic;
}

void read_shock_settings(const Entry& equation, TypeChecks& checked, ConservationLaw& law) {
  if (const Entry* capturing = equation.find("shock_capturing"))
    law.shock_capturing = read_capturing(*capturing);
  if (const Entry* indicator = equation.find("shock_indicator"))
    law.shock_indicator = checked.shock_indicator(*indicator, law);
  const Entry* positive = equation.find("positive");
  if (!positive) return;
  if (positive->kind != Entry::Kind::Array)
    positive->mismatch("a list of expressions", R"(write it in brackets, as in ["u", "1 - u"])");
  for (const Entry& entry : positive->array()) law.positive.push_back(checked.constraint(entry, law));
}

void read_boundary_fluxes(const Entry& condition, TypeChecks& checked, ConservationLaw& law) {
  if (condition.kind != Entry::Kind::Table) return;
  if (condition.find("numerical_flux"))
    law.boundary_flux[condition.name] = checked.boundary_fluxes(condition.members_of("numerical_flux"));
  if (condition.find("viscous_flux"))
    law.boundary_viscous_flux[condition.name] = checked.boundary_fluxes(condition.members_of("viscous_flux"));
}

}  // namespace

void check_equation_keys(const Entry& root) {
  const Entry* equation = root.find("equation");
  if (!equation) return;
  if (const Entry* source = equation->find("source"))
    source->fail("unknown key 'source'",
                 "a source term goes under equation.rhs, and a point source under [source.NAME]");
  equation->allow({"model", "fields", "flux", "two_point_flux", "numerical_flux", "wave_speed", "rhs",
                   "viscous_flux", "viscous_scheme", "penalty", "diffusivity", "quadrature",
                   "shock_capturing", "shock_indicator", "positive"});
  if (const Entry* parameters = root.find("model"); parameters && !equation->find("model"))
    parameters->fail("this table holds a model's parameters, but the case has no model",
                     R"(name one under [equation], as in model = "euler")");
}

ConservationLaw read_law(const Entry& root, const Mesh& mesh, Definitions& definitions, TypeChecks& checked) {
  const Entry& equation = *root.find("equation");
  const ModelSection* model = definitions.model();
  ConservationLaw law =
      model ? model_law(root, definitions, checked) : own_law(equation, definitions, checked);
  read_face_fluxes(equation, checked, law);
  ConservationLaw::Table rhs = checked.terms(equation.members_of("rhs"), Role::Value);
  add_point_sources(root, mesh, definitions, checked, rhs);
  law.boundaries = checked.boundaries();
  if (const Entry* speed = equation.find("wave_speed"))
    law.wave_speed = checked.magnitude(*speed, "wave speed");
  add_terms(law, rhs, checked.terms(equation.members_of("viscous_flux"), Role::Flux));
  read_scheme_settings(equation, checked, law);
  read_shock_settings(equation, checked, law);
  for (const Entry& boundary : root.members_of("boundary")) {
    read_boundary_fluxes(boundary, checked, law);
    if (const Recipe* condition = model ? model->condition(boundary) : nullptr)
      add_boundary_fluxes(law, boundary.name,
                          model->blueprint().fill(*condition, definitions.filling(boundary)));
  }
  read_sponges(root, checked, law);
  warn_of_idle_settings(law, [&](const std::string& key) {
    const Entry* entry = equation.find(key);
    return entry ? entry->where() : std::string();
  });
  if (takes_no_steps(root))
    for (const char* key : {"shock_indicator", "positive"})
      if (const Entry* entry = equation.find(key))
        log_warning(entry->where(), "a steady case captures no shocks, so this has no effect",
                    "leave it out");
  return law;
}

Operator rates_of_case(const ConservationLaw& law) {
  const MutedWarnings muted(true);
  return right_hand_side(law);
}

}  // namespace opflow
