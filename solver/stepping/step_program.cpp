#include <opflow/solver/stepping/step_program.hpp>

#include <opflow/solver/state_access.hpp>

namespace opflow {

StepProgram::StepProgram(Scheme scheme, const State& state, Fields arguments)
    : scheme_(std::move(scheme)),
      arguments_(std::move(arguments)),
      equation_(state, scheme_.stepped_rates(), scheme_.method.impl().after_stage, scheme_.step_size,
                arguments_, scheme_.tape),
      integrator_(scheme_.method.impl().make_integrator(equation_, state)),
      dynamics_(scheme_, arguments_, equation_, *integrator_),
      limit_(dynamics_, scheme_.automatic(), scheme_.rates, state, arguments_),
      watch_(dynamics_, needs_guard() ? &limit_ : nullptr) {
  if (const auto* automatic = std::get_if<AutomaticStep>(&scheme_.step_size))
    pace_.emplace(*automatic, dynamics_, limit_);
  if (const auto* adaptive = std::get_if<AdaptiveStep>(&scheme_.step_size))
    controller_.emplace(*adaptive, dynamics_, equation_, adaptive->limit ? &limit_ : nullptr);
  if (equation_.has_after_stage())
    after_stage_ = StepTemplate(equation_).routine(equation_.after_stage(StepTemplate::start(), t()));
}

void StepProgram::set_arguments(const Fields& changed) {
  arguments_ = merged(arguments_, changed);
  dynamics_.set_arguments(changed);
}

std::complex<double> StepProgram::fastest_source(const State& state) {
  const Jacobian& sources = dynamics_.jacobian(Terms::Sources);
  return sources.is_zero() ? 0 : sources.fastest_mode(state).rate;
}

std::string_view StepProgram::hint() const {
  if (scheme_.capturing && fixed_step())
    return "shocks were being captured, which needs a short enough step; give a shorter one, or none, and "
           "check the sources, the boundary states and what is listed as positive";
  if (scheme_.capturing)
    return "shocks were being captured, so look for a solution that blows up, or for a source, a boundary "
           "state or a flux that takes below zero what must be positive; list all of that as positive";
  if (after_stage_)
    return "a limiter in after_stage gives NaN once an element's mean breaks a constraint; use ssprk3 with a "
           "smaller step, and check the boundary states and the fluxes";
  return "the step was stable when it was last checked, so look for a solution that blows up, a division by "
         "zero, or a root or logarithm of a negative number, such as a pressure beside a shock that has no "
         "limiter";
}

Future StepProgram::call(const TapedRoutine& routine, const State& state) const {
  Invocations invocations;
  Future next =
      routine(PackedEquation::given(arguments_, StateAccess::packed(state), state.time(), 0), invocations);
  equation_.record(std::move(invocations));
  return next;
}

void StepProgram::apply_once(const Operator& replacements, State& state) const {
  const Packing& packing = equation_.packing();
  const NamedExprs all =
      packing.by_field(replacements, "a value", [](const std::string& field) { return input(field); });
  const Expr replaced = packing.apply(all, StepTemplate::start(), t());
  StateAccess::packed(state) =
      call(equation_.taped({{"state", replaced}}, {}, {}, Routine::Runs::Seldom), state)["state"];
}

void StepProgram::apply_after_stage(State& state) {
  if (!after_stage_) return;
  const Future next = call(*after_stage_, state);
  StateAccess::check_finite(
      equation_.packing().fields(), next["finite"], state.step(), state.time(),
      scheme_.capturing
          ? "something that must be positive, such as a density or a pressure, is negative in the "
            "state that the run starts with"
          : "after_stage made it from the state that the run starts with, as a limiter does if "
            "an element's mean breaks a constraint");
  StateAccess::packed(state) = next["state"];
}

void StepProgram::start(State& state, Timeline& timeline, RunReport& report, bool has_new_arguments) {
  integrator_->build(state);
  if (fixed_step()) timeline.find_origin(*fixed_step(), StateAccess::history(state));
  if (timeline.finished()) return;
  limit_.start(state, has_new_arguments);
  watch_.start(state);
  if (controller_) controller_->start(state, arguments_, timeline.time_left(), report);
  if (pace_) pace_->start(state, timeline);
  guard_fixed_step(state, timeline);
}

void StepProgram::forget() {
  limit_.forget();
  watch_.forget();
}

Trial StepProgram::try_step(const State& state, Timeline& timeline, RunReport& report) {
  Trial trial = choose_step(state, timeline, report);
  equation_.record(std::move(trial.invocations));
  return trial;
}

Trial StepProgram::choose_step(const State& state, Timeline& timeline, RunReport& report) {
  if (controller_) return controller_->step(state, arguments_, *integrator_, timeline, report);
  if (pace_) return pace_->step(state, arguments_, *integrator_, timeline, report);
  guard_fixed_step(state, timeline);
  return integrator_->attempt(state, arguments_, timeline.take_fixed(*fixed_step()), report);
}

void StepProgram::guard_fixed_step(const State& state, const Timeline& timeline) {
  if (needs_guard())
    limit_.guard(state, std::min(*fixed_step(), timeline.time_left()), timeline.span(*fixed_step()));
}

}  // namespace opflow
