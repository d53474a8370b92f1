#include <opflow/solver/stepping/shock_switch.hpp>

#include <algorithm>
#include <bit>
#include <cmath>

#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/history.hpp>
#include <opflow/solver/stepping/history_owner.hpp>

namespace opflow {
namespace {

// In the history. The scales are there too, under their names as arguments.
/// The last step at which capturing was needed. It is absent while capturing is off.
constexpr const char* kLastNeed = "capturing needed at";
constexpr const char* kTimesOn = "times capturing began";
/// The step of the last look, and the verdict.
constexpr const char* kLastLook = "shocks sought at";
constexpr const char* kWasRough = "shocks found";

/// A look costs up to three stages.
constexpr std::int64_t kStepsBetweenLooks = 16;
/// Capturing ends after so many calm steps, times two for each time that it has begun.
constexpr double kPatience = 16;

void start_afresh(State& state, double times_on) {
  HistoryOwner::forget(state);
  StateAccess::history(state).emplace(kTimesOn, times_on);
}

}  // namespace

ShockSwitch::ShockSwitch(std::unique_ptr<ShockCapturer> capturer, const StepProgram& smooth,
                         const Fields& arguments)
    : capturer_(std::move(capturer)),
      smooth_(smooth),
      arguments_(arguments),
      scale_names_(capturer_->positivity().scale_names()) {
  if (const auto& sensor = capturer_->sensor())
    std::ranges::copy(sensor->scale_names(), std::back_inserter(scale_names_));
}

bool ShockSwitch::is_on(const State& state) { return StateAccess::history(state).contains(kLastNeed); }

bool ShockSwitch::is_look_due(const State& state) { return state.step() % kStepsBetweenLooks == 0; }

bool ShockSwitch::is_early_look_due(const State& state) {
  return state.step() < kStepsBetweenLooks && std::has_single_bit(static_cast<std::uint64_t>(state.step()));
}

bool ShockSwitch::is_needed(State& state) {
  if (is_always_on()) return true;
  Fields& history = StateAccess::history(state);
  if (const auto step = static_cast<double>(state.step()); recall(history, kLastLook, -1) != step) {
    history.insert_or_assign(kWasRough, is_alarming(survey(state)) ? 1.0 : 0.0);
    history.insert_or_assign(kLastLook, step);
  }
  return recall(history, kWasRough) != 0;
}

bool ShockSwitch::is_done(State& state) {
  const Fields found = survey(state);
  note_scales(state, found);
  Fields& history = StateAccess::history(state);
  const auto step = static_cast<double>(state.step());
  if (is_always_on() || is_alarming(found) || has_shock(state)) history.at(kLastNeed) = step;
  return step - recall(history, kLastNeed) >= kPatience * std::exp2(recall(history, kTimesOn));
}

void ShockSwitch::turn_on(State& state) {
  const Fields found = survey(state);
  if (const Positivity& positivity = capturer_->positivity();
      state.step() == 0 && positivity.is_at_stake(found))
    smooth_.apply_once(Operator(positivity.with_sound_means()), state);
  start_afresh(state, recall(StateAccess::history(state), kTimesOn) + 1);
  StateAccess::history(state).emplace(kLastNeed, static_cast<double>(state.step()));
  note_scales(state, found);
  program(state).forget();
  program(state).apply_after_stage(state);
}

void ShockSwitch::turn_off(State& state) {
  start_afresh(state, recall(StateAccess::history(state), kTimesOn));
}

StepProgram& ShockSwitch::program(const State& state) {
  const Fields scales = scales_in(state);
  if (!program_)
    program_ =
        std::make_unique<StepProgram>(smooth_.scheme().with(*capturer_), state, merged(arguments_, scales));
  program_->set_arguments(scales);
  return *program_;
}

void ShockSwitch::set_arguments(const Fields& changed) {
  if (program_) program_->set_arguments(changed);
}

Fields ShockSwitch::survey(const State& state) {
  if (!survey_) {
    NamedExprs results = capturer_->positivity().survey();
    if (const auto& sensor = capturer_->sensor())
      std::ranges::copy(sensor->survey(), std::back_inserter(results));
    survey_ = StateAccess::bind(state, results, arguments_);
  }
  return (*survey_)(StateAccess::arguments(state, arguments_));
}

/// A captured shock is too smooth to be alarming. Other troubled elements do not count: in a shear layer, the
/// dissipation itself may keep them so.
bool ShockSwitch::has_shock(const State& state) {
  if (!capturer_->sensor()) return false;
  const Fields arguments = merged(arguments_, scales_in(state));
  if (!activity_)
    activity_ = StateAccess::bind(state, {{"most", maximum(capturer_->sensor()->shocked())}}, arguments);
  return (*activity_)(StateAccess::arguments(state, arguments)).at("most").value() > 0;
}

bool ShockSwitch::is_alarming(const Fields& survey) const {
  return capturer_->positivity().is_at_stake(survey) ||
         (capturer_->sensor() && capturer_->sensor()->is_rough(survey));
}

void ShockSwitch::note_scales(State& state, const Fields& survey) const {
  Fields& history = StateAccess::history(state);
  history = merged(history,
                   capturer_->positivity().scales_from(survey, epsilon(state.discretization().precision())));
  if (const auto& sensor = capturer_->sensor()) history = merged(history, sensor->scales_from(survey));
}

Fields ShockSwitch::scales_in(const State& state) const {
  Fields scales;
  for (const std::string& name : scale_names_)
    scales.emplace(name, recall(StateAccess::history(state), name, 1));
  return scales;
}

}  // namespace opflow
