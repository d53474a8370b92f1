#include <opflow/io/case/simulation.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/stopwatch.hpp>
#include <opflow/io/case/entry.hpp>
#include <opflow/io/case/recording.hpp>
#include <opflow/io/case/set_up.hpp>
#include <opflow/io/vtk/series.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/output_interval.hpp>

namespace opflow {
namespace {

/// All that measure() reports, as one operator that reads the state once.
NamedExprs figures_of(const Case::Impl& problem) {
  NamedExprs results;
  for (std::size_t i = 0; i < problem.initial.size(); ++i) {
    const std::string& name = problem.initial[i].first;
    const Expr& field = problem.law.fields.at(i);
    results.emplace_back("norm." + name, norm(field));
    const auto exact = std::ranges::find(problem.exact, name, &NamedExprs::value_type::first);
    if (exact != problem.exact.end()) results.emplace_back("error." + name, norm(field - exact->second));
  }
  for (const auto& [name, monitor] : problem.monitors) results.emplace_back("monitor." + name, monitor);
  return results;
}

State initial_state(const Case::Impl& problem, const Discretization& dg, const Fields& arguments) {
  State state(dg, problem.initial, arguments);
  state.keep_averages(problem.averaging, arguments);
  return state;
}

/// Some mistakes, such as a probe outside the mesh, show only in the compiler. This builds no kernel.
BoundOperator compiled_for(const State& state, const NamedExprs& results, const Fields& arguments) {
  BoundOperator bound = seldom(StateAccess::bind(state, results, arguments));
  bound.impl().options.hoist = false;  // It is called too seldom to gain from values computed ahead.
  bound.impl().specialize(StateAccess::arguments(state, arguments));
  return bound;
}

std::span<const Entry> surfaces_of(const Case::Impl& problem) {
  const Entry* output = problem.keys->find("output");
  return output ? output->members_of("surface") : std::span<const Entry>();
}

/// The size of a step that need not land on an output. Zero if it fails, which the run is to report.
double free_step(Stepper& stepper, State state, double end) try {
  const double before = state.time();
  stepper.advance(state, end, {{.should_stop = [] { return true; }}});
  return state.time() - before;
} catch (const RunError&) {
  return 0;
}

/// Collective. Refuses an interval between files that is out of all proportion to the steps from `start`.
void check_output_intervals(const Case::Impl& problem, Stepper& stepper, const State& start) {
  constexpr double kManyFiles = 1e5, kMostFilesInStep = 100;
  if (!problem.output.directory) return;
  const auto* fixed = std::get_if<double>(&problem.step_size);
  const auto* end = std::get_if<double>(&problem.until);
  for (const char* key : {"every", "checkpoint_every"}) {
    const Entry* entry = problem.keys->find("output")->find(key);
    if (!entry) continue;
    const double every = entry->number();
    require_sound_interval(entry->where(), every, fixed ? std::min(*fixed, end ? *end : *fixed) : 0);
    // Other steps are cut to the interval, however short that is.
    const double files = end ? (*end - start.time()) / every : 0;
    if (fixed || files < kManyFiles) continue;
    if (const double step = free_step(stepper, start, *end); step > kMostFilesInStep * every)
      entry->fail(fmt::format("this asks for {:.2g} files, and for steps of {:g} where {:.2g} would do",
                              files, every, step),
                  "give the simulated time between two files");
  }
}

}  // namespace

Simulation::Simulation(Case problem, const Device& device)
    : problem_(std::move(problem)),
      rates_(problem_.rates()),
      dg_(checked_discretization(problem_.impl(), device, rates_)),
      arguments_(arguments_of(problem_.impl(), dg_)),
      state_(initial_state(problem_.impl(), dg_, arguments_)),
      figures_(compiled_for(state_, figures_of(problem_.impl()), arguments_)) {
  if (const NamedExprs& derived = problem_.impl().output.fields; !derived.empty())
    derived_ = bind_derived(derived, state_, arguments_);
  for (const Entry& surface : surfaces_of(problem_.impl()))
    surface.checking([&] {
      return bind_surface(surface.name, problem_.impl().output.surfaces.at(surface.name), state_, arguments_);
    });
  if (!problem_.is_steady()) stepper_.emplace(problem_.method(), rates_, problem_.step_size(), arguments_);
}

Explanation Simulation::explain() {
  if (stepper_) return stepper_->explain(state_);
  return StateAccess::bind(state_, rates_.results(), arguments_)
      .explain(StateAccess::arguments(state_, arguments_));
}

std::optional<StepLimit> Simulation::stability_limit() {
  return stepper_ ? std::optional(stepper_->stability_limit(state_)) : std::nullopt;
}

RunReport Simulation::solve(const RunOptions& options) {
  SteadyRecording recording(problem_.impl(), options, dg_);
  const double compiled = dg_.statistics().compile_seconds;
  const Stopwatch watch;
  try {
    if (const std::optional<EigenOptions>& wanted = problem_.impl().eigen) {
      const State initial = modes_.empty() ? state_ : State(dg_, problem_.initial(), arguments_);
      Spectrum found = problem_.impl().keys->find("eigen")->checking(
          [&] { return eigenmodes(rates_, initial, *wanted, arguments_); });
      modes_ = std::move(found.modes);
      solve_report_ = std::move(found.report);
      state_ = modes_.front().real;
    } else {
      solve_report_ = solve_steady(rates_, state_, *problem_.impl().steady, arguments_);
    }
  } catch (const RunError& failure) {
    recording.record_failure(state_, failure);
    throw;
  }
  const double compiling = dg_.statistics().compile_seconds - compiled;
  const RunReport report{.solver_iterations = solve_report_->iterations,
                         .seconds = std::max(0.0, watch.seconds() - compiling)};
  recording.write(state_, arguments_, derived_, *solve_report_, measure().monitor, modes_);
  return report;
}

RunReport Simulation::run(const RunOptions& options) {
  const std::optional<std::filesystem::path>& folder = problem_.output_directory();
  if (folder && !options.restart && (state_.step() > 0 || solve_report_))
    throw InputError(
        folder->string(), "this Simulation has run already, so its state is not the start of a new series",
        problem_.is_steady() ? "make a new Simulation of the case"
                             : R"(make a new Simulation of the case, or continue with run({.restart = ""}))");
  if (problem_.is_steady()) return solve(options);
  Recording recording(problem_.impl(), arguments_, derived_, options, state_);
  check_output_intervals(problem_.impl(), *stepper_, recording.start());
  state_ = recording.take_start();
  std::vector<Observer> observers = options.observers;
  std::ranges::copy(recording.observers(), std::back_inserter(observers));
  try {
    return stepper_->advance(state_, problem_.until(), observers);
  } catch (const std::exception& failure) {
    recording.record_failure(failure);
    throw;
  }
}

Measurements Simulation::measure() const {
  const Fields values = figures_(StateAccess::arguments(state_, arguments_));
  const auto collect = [&](const std::string& prefix, const NamedExprs& named) {
    Measurements::Figures figures;
    for (const auto& entry : named)
      figures.emplace_back(entry.first, values.at(prefix + entry.first).value());
    return figures;
  };
  Measurements found{collect("norm.", problem_.initial()), collect("error.", problem_.impl().exact),
                     collect("monitor.", problem_.monitors()), problem_.impl().monitor_shapes};
  for (const auto& [name, size] : found.norm)
    if (!std::isfinite(size) && dg_.mesh().communicator().rank() == 0)
      log_warning(fmt::format("the field '{}'", name), "its values are so large that its norm overflows",
                  "if the run has blown up, take a smaller step, and check the signs of the terms");
  return found;
}

}  // namespace opflow
