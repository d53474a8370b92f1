#include <opflow/solver/stepping/run_steps.hpp>

#include <algorithm>
#include <utility>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/mapped.hpp>
#include <opflow/solver/field_impl.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/step_pipeline.hpp>
#include <opflow/solver/tape/tape.hpp>
#include <opflow/solver/time_averages.hpp>

namespace opflow {
namespace {

/// While shocks may form but are not being captured, steps are tentative. Once a look finds the state rough,
/// the run goes back to the last state that was smooth, and captures from there. Observers see none of that.
class StepLoop {
 public:
  StepLoop(Programs& programs, State& state, const Until& until, const std::vector<Observer>& observers)
      : programs_(programs),
        shocks_(programs.shocks),
        state_(state),
        observers_(observers),
        ranks_(state.discretization().mesh().communicator()),
        first_step_(state.step()),
        timeline_(state.time(), state.step(), until, mapped(observers, &Observer::every),
                  programs.step_bound ? &programs.step_bound : nullptr),
        pipeline_(state, programs.arguments, observers),
        may_stop_(sum_over_ranks(ranks_, std::ranges::any_of(observers, [](const Observer& observer) {
                                   return observer.should_stop != nullptr;
                                 })) > 0) {}

  RunReport run() {
    pipeline_.pause([&] { prepare(); });
    keeping_intact([&] {
      // This is no step. It is where observers find their points and set up their programs.
      pipeline_.pause([&] { pipeline_.push(state_, {}, timeline_.finished()); });
      write_output(true);
    });
    while (!timeline_.finished()) {
      if (!step()) {
        go_back();
        continue;
      }
      if (is_capturing() && is_any_look_due() && shocks_->is_done(state_)) stop_capturing();
      keeping_intact([&] { write_output(false); });
    }
    report_.steps = state_.step() - first_step_;
    report_.seconds = pipeline_.seconds();
    return report_;
  }

 private:
  struct Snapshot {
    State state;
    Timeline timeline;
  };

  bool is_capturing() const { return shocks_ && ShockSwitch::is_on(state_); }
  StepProgram& program() { return is_capturing() ? shocks_->program(state_) : programs_.smooth; }

  /// Refuses what is wrong from the start, before any observer is called.
  void prepare() {
    if (programs_.owner.needs_after_stage(state_)) programs_.smooth.apply_after_stage(state_);
    programs_.owner.adopt(state_, programs_.arguments);
    if (!shocks_ && ShockSwitch::is_on(state_)) ShockSwitch::turn_off(state_);
    const bool has_steps = !timeline_.finished();
    if (has_steps && shocks_ && !is_capturing() && shocks_->is_needed(state_)) shocks_->turn_on(state_);
    const bool has_new_arguments = has_steps && std::exchange(programs_.has_new_arguments, false);
    if (has_steps) programs_.law_watch.start(state_, programs_.arguments, has_new_arguments);
    start_program(has_new_arguments);
  }

  void start_program(bool has_new_arguments = false) {
    report_.kernels_per_step = program().integrator().kernels_per_step();
    program().start(state_, timeline_, report_, has_new_arguments);
    last_smooth_.reset();
    if (shocks_ && !is_capturing()) last_smooth_ = {state_, timeline_};
  }

  /// False if the steps since the last smooth state need capturing.
  bool step() {
    StepPipeline::Step taken;
    if (!survives([&] { taken = launch(); })) return false;
    bool is_sound = false;
    keeping_intact([&] {
      ask_to_stop();
      survives([&] { is_sound = check(taken); });
      if (!is_sound || !is_verdict_due()) return;
      last_smooth_ = {state_, timeline_};
      pipeline_.confirm();
    });
    return is_sound;
  }

  /// A step that cannot be launched leaves the state as it was.
  StepPipeline::Step launch() try {
    Trial trial = program().try_step(state_, timeline_, report_);
    trial.packed.impl().await_buffer();
    // The flags are being read back. Holding their buffer would let timing decide what is allocated.
    trial.finite.impl().buffer.reset();
    if (is_capturing()) {
      if (report_.capturing_steps++ == 0) report_.capturing_from = state_.time();
      report_.capturing_until = timeline_.time();
    }
    TimeAverages::advance(state_, std::move(trial.packed), timeline_.time(), programs_.arguments);
    StateAccess::history(state_) = std::move(trial.history);
    latest_flags_ = trial.finite;
    return {trial.dt, trial.finite, program().hint(), is_capturing(), last_smooth_.has_value()};
  } catch (const RunError&) {
    pipeline_.drain();  // A NaN in an earlier step is the likelier cause, and has the better message.
    throw;
  }

  /// Observers are asked once about each step, even if it is taken again.
  void ask_to_stop() {
    const auto says_so = [](const Observer& observer) {
      return observer.should_stop && observer.should_stop();
    };
    const auto ask = [&] { return std::ranges::any_of(observers_, says_so); };
    if (may_stop_ && !timeline_.finished() && state_.step() > asked_) {
      asked_ = state_.step();
      was_told_to_stop_ = sum_over_ranks(ranks_, run_or_interrupt(ranks_, ask)) > 0;
    }
    report_.stopped = was_told_to_stop_ && state_.step() == asked_ && !timeline_.finished();
    if (report_.stopped) timeline_.stop();
  }

  bool is_any_look_due() const {
    return ShockSwitch::is_look_due(state_) || ShockSwitch::is_early_look_due(state_);
  }

  /// Whether the tentative steps must now be either confirmed or taken back.
  bool is_verdict_due() const {
    if (!last_smooth_) return false;
    for (std::size_t i = 0; i < observers_.size(); ++i)
      if (observers_[i].on_output && timeline_.is_due(i)) return true;
    return timeline_.finished() || ShockSwitch::is_look_due(state_);
  }

  /// False if a look finds that the state needs capturing.
  bool check(const StepPipeline::Step& taken) {
    const bool is_last = timeline_.finished();
    const bool looks = is_verdict_due() || (last_smooth_ && ShockSwitch::is_early_look_due(state_));
    pipeline_.push(state_, taken, is_last);
    if (is_last || looks) pipeline_.drain();
    if (looks && shocks_->is_needed(state_)) return false;
    try {
      programs_.law_watch.follow(state_, programs_.arguments, is_last);
      program().watch(state_, taken.dt, is_last);
    } catch (const RunError&) {
      pipeline_.drain();  // As in launch().
      throw;
    }
    return true;
  }

  /// False if `action` fails in a tentative step, and a shock may be the cause.
  bool survives(const auto& action) try {
    action();
    return true;
  } catch (const RunError&) {
    if (!last_smooth_) throw;
    if (std::ranges::count(latest_flags_.values(), 0.0) > 0 || shocks_->is_needed(state_)) return false;
    pipeline_.confirm();
    throw;
  }

  void go_back() {
    pipeline_.discard();
    report_.rejected_steps += state_.step() - last_smooth_->state.step();
    state_ = std::move(last_smooth_->state);
    timeline_ = std::move(last_smooth_->timeline);
    if (Tape* tape = programs_.smooth.scheme().tape)
      tape->go_back(state_.step(), StateAccess::packed(state_));
    shocks_->turn_on(state_);
    programs_.law_watch.start(state_, programs_.arguments, false);
    start_program();
  }

  void stop_capturing() {
    ShockSwitch::turn_off(state_);
    programs_.smooth.forget();
    pipeline_.drain();
    start_program();
  }

  void write_output(bool is_start) {
    for (std::size_t i = 0; i < observers_.size(); ++i) {
      if (!observers_[i].on_output || !(is_start || timeline_.is_due(i))) continue;
      pipeline_.drain();
      pipeline_.pause([&] { run_or_interrupt(ranks_, [&] { observers_[i].on_output(state_); }); });
    }
  }

  /// For code that calls observers. The device may be steps ahead of them, so a change would come at no known
  /// time.
  void keeping_intact(const auto& observe) {
    const Field before = StateAccess::packed(state_);
    observe();
    if (&StateAccess::packed(state_).impl() != &before.impl())
      throw InputError("Stepper", "an observer has changed the state that it is watching", kChangeHint);
  }

  Programs& programs_;
  std::optional<ShockSwitch>& shocks_;
  State& state_;
  const std::vector<Observer>& observers_;
  Communicator ranks_;
  std::int64_t first_step_;
  Timeline timeline_;
  StepPipeline pipeline_;
  RunReport report_;
  /// Empty unless steps are tentative.
  std::optional<Snapshot> last_smooth_;
  /// Whether each entry of the state is finite.
  Field latest_flags_ = 1.0;
  bool may_stop_;
  /// The last step that should_stop was asked about, and the answer.
  std::int64_t asked_ = -1;
  bool was_told_to_stop_ = false;
};

}  // namespace

Programs::Programs(const Scheme& scheme, const State& state, const Fields& arguments)
    : arguments(arguments),
      smooth(scheme, state, arguments),
      law_watch(scheme.rates, scheme.method.impl().stiff, state, Regime::Transient),
      owner(scheme.method, smooth.equation(), scheme.rates) {
  if (auto capturer = ShockCapturer::of(scheme.rates, state.fields(),
                                        state.discretization().mesh().dimension(), state.complex_fields()))
    shocks.emplace(std::move(capturer), smooth, arguments);
}

bool Programs::fit(const State& state) const { return smooth.equation().packing().fits(state); }

const StepProgram& Programs::first_for(const State& state) {
  return shocks && (shocks->is_always_on() || ShockSwitch::is_on(state)) ? shocks->program(state) : smooth;
}

void Programs::set_arguments(const Fields& changed) {
  smooth.set_arguments(changed);
  if (shocks) shocks->set_arguments(changed);
  has_new_arguments = true;
}

RunReport run_steps(Programs& programs, State& state, const Until& until,
                    const std::vector<Observer>& observers) {
  return StepLoop(programs, state, until, observers).run();
}

}  // namespace opflow
