#include <opflow/solver/gradient/gradient.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/base/stopwatch.hpp>
#include <opflow/solver/field_impl.hpp>
#include <opflow/solver/gradient/controls.hpp>
#include <opflow/solver/gradient/objective_terms.hpp>
#include <opflow/solver/gradient/taylor_test.hpp>
#include <opflow/solver/noise.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/integrator.hpp>

namespace opflow {

struct Gradient::Impl {
  /// For arguments of one list of types.
  struct Compiled {
    std::unique_ptr<Trajectory> trajectory;
    ObjectiveTerms terms;
    /// For each control.
    Fields zeros;
    /// Whether each entry of their gradients is finite, and whether it is zero.
    Routine survey;
  };
  struct Run {
    ObjectiveTerms::Series series;
    ObjectiveTerms::Value value;
  };

  Impl(ForwardProblem given, Objective objective, std::vector<std::string> of, GradientOptions options)
      : problem(std::move(given)),
        objective(std::move(objective)),
        controls(std::move(of)),
        options(std::move(options)),
        arguments(problem.arguments) {
    if (this->options.place.empty()) this->options.place = Place("gradient");
    check_controls(controls, problem, this->objective, this->options.place);
    if (this->objective.running && is_steady())
      throw InputError(this->objective.running->place(), "a steady state has no time to integrate over",
                       "make this the objective at the end");
    compile();
  }

  const Discretization& dg() const { return problem.dg; }
  bool is_steady() const { return !std::holds_alternative<TimeLoop>(problem.solver); }
  bool is_initial(const std::string& control) const { return arguments.contains(given_flag(control)); }

  void compile() {
    const State like(dg(), problem.initial, arguments);
    // An initial control is added to its formula, until it is given.
    for (const auto& [field, value] : Packing(like).placeholders())
      if (const std::string control = initial_control(field); std::ranges::count(controls, control) > 0)
        arguments.insert({{control, zero_field(dg(), value.type())}, {given_flag(control), 0.0}});

    Fields zeros;
    NamedExprs flags;
    for (const std::string& control : controls) {
      Type type = arguments.at(control).type();
      type.dtype = type.dtype.value_or(dg().precision());
      zeros.emplace(control, zero_field(dg(), type));
      flags.emplace_back(control,
                         maximum(where(isfinite(abs(input(control))), 1.0 * (abs(input(control)) > 0), 2.0)));
    }
    ObjectiveTerms terms(objective, like, arguments, controls);
    require_adjoints(controls, problem, objective, like, arguments);
    compiled.emplace(Compiled{is_steady()
                                  ? steady_trajectory(problem, like, controls)
                                  : time_trajectory(problem, objective, like, arguments, controls, options),
                              std::move(terms), zeros, Routine(flags, dg(), zeros, Routine::Runs::Seldom)});
  }

  void change(Fields changed) {
    for (const std::string& control : controls) {
      if (!is_initial(control) || !changed.contains(control)) continue;
      if (const Type &given = changed.at(control).type(), &wanted = arguments.at(control).type();
          given != wanted)
        throw TypeError(
            "Gradient",
            fmt::format("'{}' is {}, but its new value is {}", control, to_string(wanted), to_string(given)),
            "give it the type of the field");
      changed.emplace(given_flag(control), 1.0);
    }
    if (!replace_arguments(arguments, changed, "Gradient")) compiled.reset();
    if (!compiled) compile();
  }

  const Run& last_run() const {
    if (!run)
      throw InputError("Gradient", "there is no forward run to go back through", "call forward() first");
    return *run;
  }

  /// Throws a RunError for a gradient that is not finite, and warns of one that is zero.
  void survey(const Fields& gradient, bool may_be_zero) {
    const Future flags = compiled->survey(gradient);
    for (const std::string& control : controls) {
      const double flag = std::ranges::max(flags[control].values());
      if (flag == 2)
        throw RunError(
            fmt::format("the gradient by '{}'", control), "there is a NaN or an infinity in it",
            "look for a division by a tiny number; the gradient of a chaotic run grows without bound too, "
            "so take a shorter one");
      if (flag == 0 && !may_be_zero && known_zeros.insert(control).second &&
          dg().mesh().communicator().rank() == 0)
        log_warning(
            fmt::format("the gradient by '{}'", control), "it is exactly zero",
            "check that the control has time to reach what the objective measures, and that no factor "
            "of zero or branch of where() hides it");
    }
  }

  /// The relative error of an objective that is computed again.
  double noise() const {
    const auto* loop = std::get_if<TimeLoop>(&problem.solver);
    const bool has_solves = !loop || loop->method.impl().stiff || loop->method.impl().is_stable_at_any_step();
    return std::max((dg().precision() == DType::Float32 ? 10 : 1000) * epsilon(dg().precision()),
                    has_solves ? 1e-9 : 0);
  }

  double objective_after(const std::string& control, const Field& change) const try {
    const Field& value = arguments.at(control);
    const Field sum = value.type().dtype
                          ? dg().evaluate(input("a") + input("b"), {{"a", value}, {"b", change}})
                          : Field(value.value() + change.value());
    const Fields moved = merged(arguments, {{control, sum}});
    ObjectiveTerms::Series series;
    compiled->trajectory->repeat(moved, compiled->terms.collect(series, moved));
    return compiled->terms.evaluate(series, moved).objective;
  } catch (const RunError&) {
    return NAN;
  }

  ForwardProblem problem;
  Objective objective;
  std::vector<std::string> controls;
  GradientOptions options;
  /// With the initial controls and their flags.
  Fields arguments;
  std::optional<Compiled> compiled;
  std::optional<Run> run;
  BackwardReport report;
  // What has been warned of.
  std::set<std::string> known_zeros;
  bool has_captured = false;
};

const Discretization& Gradient::discretization() const { return impl_->dg(); }

Fields Gradient::controls() const {
  Fields values;
  for (const std::string& control : impl_->controls) values.emplace(control, impl_->arguments.at(control));
  std::optional<State> start;
  for (const auto& [field, formula] : impl_->problem.initial) {
    const std::string control = initial_control(field);
    if (!impl_->is_initial(control) || impl_->arguments.at(given_flag(control)).value() != 0) continue;
    if (!start) start.emplace(impl_->dg(), impl_->problem.initial, impl_->arguments);
    values.at(control) = (*start)[field];
  }
  return values;
}

ForwardResults Gradient::forward(const Fields& changed) {
  Impl& self = *impl_;
  self.run.reset();
  self.change(changed);
  Impl::Run run;
  auto [state, report] = self.compiled->trajectory->run(
      self.arguments, self.compiled->terms.collect(run.series, self.arguments));
  run.value = self.compiled->terms.evaluate(run.series, self.arguments);
  if (!std::isfinite(run.value.objective))
    throw RunError("the objective", "it is a NaN or an infinity",
                   "look in it for a division by zero, or a root or logarithm of a negative number");
  self.compiled->terms.warn_if_unresolved(run.series);
  if (report.capturing_steps > 0 && !std::exchange(self.has_captured, true) &&
      self.dg().mesh().communicator().rank() == 0)
    log_warning(self.options.place,
                "shocks were captured, and the gradient holds the sensor's scales fixed, so it may differ by "
                "some percent from a difference of two runs",
                "if the flow has no shocks, refine the mesh or set shock_capturing to false");
  self.run = std::move(run);
  return {self.run->value.objective, std::move(state), self.run->value.recorded, report};
}

Fields Gradient::backward(const Cotangents& cotangents) {
  Impl& self = *impl_;
  const auto& [series, value] = self.last_run();
  const double compiled = self.dg().statistics().compile_seconds;
  const Stopwatch watch;
  Fields sums = self.compiled->zeros;
  const Tape::Seed seed = self.compiled->terms.seed(series, value, cotangents, self.arguments, sums);
  const std::int64_t steps = std::ssize(series.times) - 1;
  self.report = self.compiled->trajectory->reverse(
      [&](std::int64_t step, const Field& state, std::optional<Field>& cotangent) {
        if (self.options.on_backward) self.options.on_backward(steps - step, steps);
        seed(step, state, cotangent);
      },
      sums);
  // A perfect fit has no gradient, and a caller's weights may be anything.
  self.survey(sums, value.objective * cotangents.objective == 0);
  const double compiling = self.dg().statistics().compile_seconds - compiled;
  self.report.seconds = std::max(0.0, watch.seconds() - compiling);
  return sums;
}

ValueAndGradient Gradient::operator()(const Fields& changed) {
  const double objective = forward(changed).objective;
  return {objective, backward()};
}

const BackwardReport& Gradient::report() const { return impl_->report; }

std::vector<TaylorTest> Gradient::check(const Fields& gradient) {
  const Impl& self = *impl_;
  const ObjectiveTerms::Value& value = self.last_run().value;
  const Fields values = controls();
  std::vector<TaylorTest> tests;
  for (const std::string& control : self.controls) {
    if (!gradient.contains(control) || gradient.at(control).type() != self.compiled->zeros.at(control).type())
      throw InputError("Gradient::check",
                       fmt::format("there is no gradient by '{}', or it has another type", control),
                       "give what backward() has returned");
    tests.push_back(taylor_test(
        self.dg(),
        {control, values.at(control), gradient.at(control), value.objective, value.magnitude, self.noise(),
         [&](const Field& change) { return self.objective_after(control, change); }}));
  }
  return tests;
}

Gradient gradient(ForwardProblem problem, Objective objective, std::vector<std::string> of,
                  GradientOptions options) {
  return Gradient(std::make_shared<Gradient::Impl>(std::move(problem), std::move(objective), std::move(of),
                                                   std::move(options)));
}

Field per_volume(const Discretization& dg, const Field& gradient) {
  const Expr plain = input("gradient");
  const Domain& domain = *gradient.type().domain;
  if (domain != Domain::volume() && domain != Domain::element()) return gradient;
  return dg.evaluate(domain == Domain::volume() ? inverse_mass(plain) : plain / element_volume(),
                     {{"gradient", gradient}});
}

}  // namespace opflow
