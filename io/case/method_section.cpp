#include <opflow/io/case/method_section.hpp>

#include <utility>

#include <opflow/io/case/equation_section.hpp>
#include <opflow/io/case/solver_section.hpp>

namespace opflow {
namespace {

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
          .quadrature = law.quadrature};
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

Method read_explicit(const Entry& time) {
  for (const char* key : {"implicit", "solve"})
    if (const Entry* entry = time.find(key))
      entry->fail("the stepper is explicit", R"(set time.stepper to "ark3", or remove this key)");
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

}  // namespace

Method read_method(const Entry& root, TypeChecks& checked, ConservationLaw& law) {
  const Entry& time = *root.find("time");
  const Entry* stepper = time.find("stepper");
  Method method = stepper && stepper->string == "ark3" ? read_imex(root, checked, law) : read_explicit(time);
  if (const Entry* multirate = time.find("multirate")) method = read_multirate(*multirate, method);
  const auto filters = checked.terms(root.members_of("after_stage"), Role::Value);
  return filters.empty() ? method : method.after_stage(Operator(NamedExprs(filters.begin(), filters.end())));
}

}  // namespace opflow
