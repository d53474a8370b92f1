#include <opflow/io/case/time_section.hpp>

#include <algorithm>
#include <utility>

#include <fmt/ranges.h>

#include <opflow/io/case/equation_section.hpp>
#include <opflow/solver/linear/krylov.hpp>
#include <opflow/solver/stepping/step_controller.hpp>

namespace opflow {
namespace {

/// `names` are in the order of the enumerators.
template <class Choice>
Choice read_choice(const Entry& entry, const std::vector<std::string>& names) {
  const auto found = std::ranges::find(names, entry.string);
  if (found == names.end()) entry.mismatch(fmt::format(R"(one of "{}")", fmt::join(names, R"(", ")")));
  return static_cast<Choice>(found - names.begin());
}

/// From a table such as time.solve, in which every key is optional.
SolverOptions read_solver_settings(const Entry& table) {
  table.allow({"solver", "tolerance", "preconditioner", "max_iterations", "restart"});
  SolverOptions settings;
  if (const Entry* solver = table.find("solver"))
    settings.solver = read_choice<SolverOptions::Solver>(*solver, {"automatic", "gmres", "cg", "direct"});
  if (const Entry* preconditioner = table.find("preconditioner")) {
    settings.preconditioner = read_choice<SolverOptions::Preconditioner>(
        *preconditioner, {"none", "block_jacobi", "block_ilu", "multigrid", "automatic"});
    settings = preconditioner->checking([&] { return checked(settings); });
  }
  if (const Entry* most = table.find("max_iterations")) settings.max_iterations = most->count();
  if (const Entry* tolerance = table.find("tolerance")) {
    settings.tolerance = tolerance->number();
    settings = tolerance->checking([&] { return checked(settings); });
  }
  if (const Entry* restart = table.find("restart")) {
    settings.restart = restart->count();
    settings = restart->checking([&] { return checked(settings); });
  }
  return settings;
}

std::vector<double> read_row(const Entry* row) {
  std::vector<double> coefficients;
  if (row)
    for (const Entry& entry : row->array()) coefficients.push_back(entry.number());
  return coefficients;
}

Method read_table(const Entry& stepper) {
  stepper.allow({"a", "b", "c", "embedded"});
  ButcherTable table{.b = read_row(&stepper.require("b", "give the weights of the stages")),
                     .c = read_row(stepper.find("c")),
                     .embedded = read_row(stepper.find("embedded"))};
  for (const Entry& row : stepper.require("a", "give the matrix, row by row").array())
    table.a.push_back(read_row(&row));
  return runge_kutta(std::move(table), stepper.place());
}

/// A law of the viscous terms alone, which `law` loses.
ConservationLaw take_viscous_terms(ConservationLaw& law) {
  return {.fields = law.fields,
          .wave_speed = law.wave_speed,
          .boundaries = law.boundaries,
          .viscous_flux = std::exchange(law.viscous_flux, {}),
          .boundary_viscous_flux = std::exchange(law.boundary_viscous_flux, {}),
          .viscous_scheme = law.viscous_scheme,
          .penalty = std::exchange(law.penalty, {}),
          .quadrature = law.quadrature,
          .model = {.remedies = law.model.remedies, .extra_fields = law.model.extra_fields}};
}

Method read_imex(const Entry& root, TypeChecks& checked, ConservationLaw& law) {
  const Entry& time = *root.find("time");
  // A model's is that of its viscous flux, but the user's may be for a term that stays explicit.
  if (!root.find("equation")->find("diffusivity")) law.diffusivity.reset();
  ConservationLaw stiff = take_viscous_terms(law);
  stiff.rhs = checked.terms(time.members_of("implicit"), Role::Value);
  if (stiff.rhs.empty() && stiff.viscous_flux.empty())
    time.find("stepper")->fail(
        "the case has nothing to take implicitly",
        "add time.implicit.FIELD or equation.viscous_flux, or take an explicit stepper");
  const Entry* solve = time.find("solve");
  return ark3(rates_of_case(stiff), solve ? read_solver_settings(*solve) : SolverOptions{});
}

Method read_esdirk(const Entry& time) {
  if (const Entry* implicit = time.find("implicit"))
    implicit->fail("esdirk3 takes all terms implicitly", "move these to equation.rhs");
  const Entry* solve = time.find("solve");
  return esdirk3(solve ? read_solver_settings(*solve) : SolverOptions{});
}

Method read_explicit(const Entry& time) {
  for (const char* key : {"implicit", "solve"})
    if (const Entry* entry = time.find(key))
      entry->fail("the stepper is explicit",
                  R"(set time.stepper to "ark3" or "esdirk3", or remove this key)");
  const Entry* stepper = time.find("stepper");
  if (!stepper) return lsrk4();
  return stepper->kind == Entry::Kind::Table ? read_table(*stepper)
                                             : find_method(stepper->text(), stepper->place());
}

Method read_multirate(const Entry& table, const Method& method) {
  table.allow({"fast", "ratio"});
  if (!method.name().starts_with("ab"))
    table.fail("only Adams-Bashforth methods take two step sizes",
               R"(set time.stepper to "ab3", for example)");
  const Entry& fast = table.require("fast", "list the fields that take the small steps");
  const Entry& ratio = table.require("ratio", "give the number of small steps in a large one");
  Multirate multirate{.ratio = static_cast<int>(ratio.whole_number(1, Multirate::kMaxRatio))};
  for (const Entry& field : fast.array()) multirate.fast.push_back(field.text());
  return adams_bashforth(method.order(), multirate, fast.place());
}

/// With its after_stage. Terms that the method takes implicitly move into it from `law`.
Method read_method(const Entry& root, TypeChecks& checked, ConservationLaw& law) {
  const Entry& time = *root.find("time");
  const Entry* stepper = time.find("stepper");
  const std::string name = stepper ? stepper->string : "";
  Method method = name == "ark3"      ? read_imex(root, checked, law)
                  : name == "esdirk3" ? read_esdirk(time)
                                      : read_explicit(time);
  if (const Entry* multirate = time.find("multirate")) method = read_multirate(*multirate, method);
  const auto filters = checked.terms(root.members_of("after_stage"), Role::Value);
  return filters.empty() ? method : method.after_stage(Operator(NamedExprs(filters.begin(), filters.end())));
}

AutomaticStep read_automatic_step(const Entry& time, const Case::Impl& problem) {
  const Entry* cfl = time.find("cfl");
  AutomaticStep step = automatic_step(problem.law);
  if (cfl) step.cfl = cfl->positive_number();
  return step;
}

AdaptiveStep read_adaptive_step(const Entry& time, const Entry& tolerance, const Case::Impl& problem) {
  AdaptiveStep step{tolerance.positive_number()};
  tolerance.checking([&] { check_tolerance(step.tolerance, problem.method, problem.precision); });
  if (const Entry* absolute = time.find("absolute_tolerance"))
    step.absolute_tolerance = absolute->positive_number();
  if (const Entry* dt = time.find("dt")) step.first = dt->positive_number();
  if (time.find("cfl")) step.limit = read_automatic_step(time, problem);
  return step;
}

StepSize read_step_size(const Entry& time, const Case::Impl& problem) {
  if (const Entry* tolerance = time.find("tolerance")) return read_adaptive_step(time, *tolerance, problem);
  time.exclusive("dt", "cfl");
  if (const Entry* absolute = time.find("absolute_tolerance"))
    absolute->fail("the step is not adaptive", "set time.tolerance too, or remove this key");
  if (const Entry* dt = time.find("dt")) return dt->positive_number();
  return read_automatic_step(time, problem);
}

Until read_until(const Entry& time) {
  constexpr std::int64_t kMostSteps = 1'000'000'000'000'000;  // Counts up to here are exact as doubles.
  time.exclusive("steps", "end");
  if (const Entry* steps = time.find("steps")) return Steps{steps->whole_number(0, kMostSteps)};
  const Entry& end = time.require("end", "say when to stop, with time.end or time.steps");
  if (end.number() < 0) end.mismatch("a time of 0 or later");
  return end.number();
}

}  // namespace

void read_steady(const Entry& root, Case::Impl& problem) {
  if (const Entry* after_stage = root.find("after_stage"))
    after_stage->fail("a steady case has no stages", "remove this table, or step in time");
  const Entry* eigen = root.find("eigen");
  problem.steady = eigen ? SolverOptions() : read_solver_settings(*root.find("steady"));
  if (!eigen) return;
  eigen->allow({"count", "near"});
  EigenOptions& options = problem.eigen.emplace();
  if (const Entry* count = eigen->find("count"))
    options.count = static_cast<int>(count->whole_number(1, EigenOptions::kMaxCount));
  const Entry* near = eigen->find("near");
  if (!near) return;
  if (near->kind == Entry::Kind::Array && near->children.size() != 2)
    near->mismatch("a number, or [real, imaginary]");
  options.near = near->kind == Entry::Kind::Array
                     ? std::complex(near->children[0].number(), near->children[1].number())
                     : near->number();
}

void read_time(const Entry& root, TypeChecks& checked, Case::Impl& problem) {
  const Entry& time = root.require("time", "add a [time] table that says when to stop, with end or steps");
  problem.method = read_method(root, checked, problem.law);
  problem.step_size = read_step_size(time, problem);
  problem.until = read_until(time);
}

}  // namespace opflow
