#include <opflow/io/case/case.hpp>

#include <limits>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/files.hpp>
#include <opflow/core/element/reference_element.hpp>
#include <opflow/io/case/mesh_section.hpp>
#include <opflow/io/case/override.hpp>
#include <opflow/io/case/toml.hpp>
#include <opflow/io/case/type_checks.hpp>

namespace opflow {
namespace {

/// Comes first: a misspelt key is the cause of much that would otherwise be reported as missing.
void check_keys(const Entry& root) {
  root.allow(
      {"mesh", "let", "parameters", "equation", "boundary", "initial", "exact", "time", "monitor", "output"},
      {"data", "after_stage", "steady"});
  const auto allow = [&](std::string_view section, const Entry::Keys& known, const Entry::Keys& reserved) {
    if (const Entry* table = root.find(section)) table->allow(known, reserved);
  };
  allow("mesh", {"file", "box", "order", "precision"}, {});
  allow("equation", {"fields", "flux", "numerical_flux", "wave_speed", "rhs"},
        {"viscous_flux", "viscous_scheme", "quadrature", "model"});
  allow("time", {"stepper", "dt", "cfl", "steps", "end"}, {});
  allow("output", {"directory", "every", "monitor_every"}, {"checkpoint_every"});
  for (const Entry& condition : root.members_of("boundary"))
    if (condition.kind == Entry::Kind::Table && condition.find("viscous_flux"))
      condition.find("viscous_flux")->unsupported();
}

int read_order(const Entry& mesh) {
  const Entry& order = mesh.require("order", "give the polynomial order, as in order = 4");
  return static_cast<int>(order.whole_number(1, ReferenceElement::kMaxOrder));
}

DType read_precision(const Entry& mesh) {
  const Entry* precision = mesh.find("precision");
  if (!precision || precision->string == "float64") return DType::Float64;
  if (precision->string != "float32") precision->mismatch(R"("float64" or "float32")");
  return DType::Float32;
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

void read_field_values(const Entry& root, const Definitions& definitions, TypeChecks& checked,
                       Case& problem) {
  std::map<std::string, Expr> initial, exact;
  for (const Entry& entry : root.members_of("initial"))
    initial.emplace(entry.name, checked.field_value(entry));
  for (const Entry& entry : root.members_of("exact")) exact.emplace(entry.name, checked.field_value(entry));
  initial.insert(exact.begin(), exact.end());  // Keeps those that are there.
  for (const auto& [name, type, input] : definitions.fields()) {
    if (!initial.contains(name))
      throw InputError(complaint(to_string(input.place()),
                                 fmt::format("the field '{}' has no initial value", name),
                                 fmt::format("add initial.{0} or exact.{0}", name)));
    problem.initial.emplace_back(name, initial.at(name));
    if (exact.contains(name)) problem.exact.emplace_back(name, exact.at(name));
  }
}

StepSize read_step_size(const Entry& time, const std::optional<Expr>& wave_speed) {
  time.exclusive("dt", "cfl");
  if (const Entry* dt = time.find("dt")) return dt->positive_number();
  const Entry* cfl = time.find("cfl");
  if (!wave_speed)
    (cfl ? *cfl : time)
        .fail("an automatic step needs a wave speed", "set time.dt, or add equation.wave_speed");
  return cfl ? AutomaticStep{*wave_speed, cfl->positive_number()} : AutomaticStep{*wave_speed};
}

Until read_until(const Entry& time) {
  constexpr std::int64_t kMostSteps = 1'000'000'000'000'000;  // Counts up to here are exact as doubles.
  time.exclusive("steps", "end");
  if (const Entry* steps = time.find("steps")) return Steps{steps->whole_number(0, kMostSteps)};
  const Entry& end = time.require("end", "say when to stop, with time.end or time.steps");
  if (end.number() < 0) end.mismatch("a time of 0 or later");
  return end.number();
}

Case::Output read_output(const Entry& table) {
  Case::Output output;
  if (const Entry* directory = table.find("directory")) {
    if (directory->text().empty())
      directory->mismatch("a folder's name", R"(use "." for the working directory)");
    output.directory = directory->text();
  }
  if (const Entry* every = table.find("every")) output.every = every->positive_number();
  if (const Entry* every = table.find("monitor_every"))
    output.monitor_every = static_cast<int>(every->whole_number(1, std::numeric_limits<int>::max()));
  return output;
}

Case read_case(const Entry& root, const std::filesystem::path& folder) {
  check_keys(root);
  const Entry& mesh = root.require("mesh", "add a [mesh] table with an order, and a file or a box");
  const Entry& time = root.require("time", "add a [time] table that says when to stop, with end or steps");
  Definitions definitions(root);

  Case problem{.mesh = load_mesh(mesh, folder), .order = read_order(mesh), .precision = read_precision(mesh)};
  TypeChecks checked(definitions, problem.mesh.dimension(), problem.precision);
  for (const Entry& entry : root.members_of("parameters"))
    problem.parameters.emplace(entry.name, entry.number());
  problem.law = read_law(root, definitions, checked);
  read_field_values(root, definitions, checked, problem);
  for (const Entry& entry : root.members_of("monitor"))
    problem.monitors.emplace_back(entry.name, checked.monitor(entry));

  if (const Entry* stepper = time.find("stepper"))
    problem.method = find_method(stepper->text(), stepper->place());
  problem.step_size = read_step_size(time, problem.law.wave_speed);
  problem.until = read_until(time);
  if (const Entry* output = root.find("output")) problem.output = read_output(*output);
  definitions.finish();
  return problem;
}

}  // namespace

Case load_case(const std::filesystem::path& file, const std::vector<std::string>& overrides) {
  Entry root = parse_toml(read_file(file), file.string());
  for (const std::string& assignment : overrides) apply_override(root, assignment);
  return read_case(root, file.parent_path());
}

}  // namespace opflow
