#include <algorithm>
#include <fstream>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/memory.hpp>
#include <opflow/core/base/node.hpp>
#include <opflow/core/expr/derivatives.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/field_impl.hpp>
#include <opflow/solver/gradient/controls.hpp>
#include <opflow/solver/gradient/step_bound.hpp>
#include <opflow/solver/gradient/trajectory.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/run_steps.hpp>

namespace opflow {
namespace {

/// What the computer could give now, without swapping. Other programs may hold much of the rest.
std::int64_t available_on_host() {
  std::ifstream lines("/proc/meminfo");
  for (std::string line; std::getline(lines, line);)
    if (constexpr std::string_view kKey = "MemAvailable:"; line.starts_with(kKey))
      return 1024 * std::stoll(line.substr(kKey.size())) / node_share().processes;
  return host_memory();
}

/// This process's share, in which the pool's idle buffers count as free.
std::int64_t free_bytes(const Discretization& dg) {
  const auto [busy, idle] = dg.impl().runtime->context().usage();
  const Device& device = dg.device();
  if (device.kind() != Device::Kind::Gpu)
    return std::min<std::int64_t>(device.memory() - busy, available_on_host() + idle);
  const std::int64_t gpus = std::ranges::count(Device::all(), Device::Kind::Gpu, &Device::kind);
  return device.memory() / ((node_share().processes + gpus - 1) / gpus) - static_cast<std::int64_t>(busy);
}

std::int64_t default_memory(const Discretization& dg, std::int64_t state_bytes) {
  // The temporaries of a step, of its adjoint and of the solves in them.
  constexpr std::int64_t kWorkingStates = 48;
  return std::max(free_bytes(dg) / 4 * 3 - kWorkingStates * state_bytes, 2 * state_bytes);
}

/// With the initial controls. One that still follows its formula has the gradient of a term added to that. A
/// sponge's running mean that starts as its field does, follows that field's control.
NamedExprs controlled(const ForwardProblem& problem, const std::vector<std::string>& controls) {
  const auto with_control = [&](const std::string& field, const Expr& value) {
    const std::string control = initial_control(field);
    if (std::ranges::count(controls, control) == 0) return volume_value(value);
    return input(control) + where(input(given_flag(control)) > 0, 0 * input(control), volume_value(value));
  };
  const ConservationLaw::Table given(problem.initial.begin(), problem.initial.end());
  ConservationLaw::Table values = given;
  if (const auto& law = problem.rates.law())
    for (const auto& [field, mean] : law->model.running_means)
      if (given.at(mean) == given.at(field)) values.at(mean) = with_control(field, given.at(field));
  NamedExprs initial = problem.initial;
  for (auto& [field, value] : initial) value = with_control(field, values.at(field));
  return initial;
}

class TimeTrajectory : public Trajectory {
 public:
  TimeTrajectory(const ForwardProblem& problem, const Objective& objective, const State& like,
                 Fields arguments, const std::vector<std::string>& controls, const GradientOptions& options)
      : loop_(std::get<TimeLoop>(problem.solver)),
        like_(like),
        packing_(like),
        arguments_(std::move(arguments)),
        tape_(controls),
        programs_(
            checked(Scheme{loop_.method, problem.rates, stable_for_changes(loop_.step_size), {}, &tape_}),
            like, arguments_),
        timed_terms_(timed_terms(problem.rates, objective)),
        initial_(initial_routine(problem)),
        state_bytes_(static_cast<std::int64_t>(
            like.discretization().impl().runtime->backend().bytes(array_type(packing_.type())))),
        memory_(options.memory) {
    like.discretization().mesh().communicator().agree([&] { require_one_state(options.place); });
    StateAccess::packed(like_) = packing_.placeholder();
  }

  std::pair<State, RunReport> run(const Fields& arguments, const Visit& visit) override {
    arguments_ = arguments;
    programs_.set_arguments(arguments);
    programs_.smooth.forget();
    tape_.clear();  // First, so that its states count as free.
    tape_.start(arguments, room());
    State state = initial_state();
    if (!std::holds_alternative<double>(loop_.step_size))
      programs_.step_bound = bound_for_changes(timed_terms_, programs_.smooth.fastest_source(state),
                                               loop_.until, state, arguments, tape_.controls());

    std::vector<Observer> observers = loop_.observers;
    observers.push_back({.on_launch = [&](const State& reached, const Fields&) {
      tape_.finish_step(StateAccess::packed(reached), StateAccess::history(reached));
      times_.resize(reached.step());
      times_.push_back(reached.time());
      return visit(StateAccess::packed(reached), reached.time());
    }});
    const RunReport report = with_observers(
        loop_.until, observers, state, [&] { return run_steps(programs_, state, loop_.until, observers); });
    return {std::move(state), report};
  }

  void repeat(const Fields& arguments, const Visit& visit) override {
    tape_.repeat(arguments, [&, step = 0](const Field& state) mutable { visit(state, times_[step++])(); });
  }

  BackwardReport reverse(const Tape::Seed& seed, Fields& sums) override {
    const std::int64_t repeated = tape_.reverse(seed, sums);
    return {repeated, tape_.peak_entries() * state_bytes_ / packing_.size()};
  }

 private:
  /// All that the steps integrate over time.
  NamedExprs timed_terms(const Operator& rates, const Objective& objective) const {
    NamedExprs terms = packing_.rates_by_field(rates);
    if (const std::optional<Operator>& stiff = loop_.method.impl().stiff)
      for (const auto& [name, term] : stiff->results())
        terms.emplace_back("implicit " + name, volume_value(term));
    if (objective.running) terms.emplace_back("(running)", volume_value(*objective.running));
    return terms;
  }

  TapedRoutine initial_routine(const ForwardProblem& problem) const {
    const Expr packed = packing_.pack(controlled(problem, tape_.controls()));
    return {{{"state", packed}, {"finite", StateAccess::finite_flags(packed)}},
            packing_.discretization(),
            merged(arguments_, {{"t", 0.0}}),
            tape_.controls()};
  }

  State initial_state() {
    Invocations invocations;
    const Future found = initial_(arguments_, invocations);
    tape_.add(std::move(invocations));
    StateAccess::check_finite(packing_.fields(), found["finite"], 0, 0,
                              "look in the initial values, and in the controls that they use");
    State state = like_;
    StateAccess::packed(state) = found["state"];
    return state;
  }

  void require_one_state(const Place& place) const {
    if (memory_ && *memory_ < state_bytes_)
      throw InputError(
          place,
          fmt::format("the memory for saved states is {}, and one state takes {}",
                      size_text(static_cast<double>(*memory_)), size_text(static_cast<double>(state_bytes_))),
          "give room for some tens of states, or leave it out");
  }

  /// The least of all ranks, which must repeat the same steps.
  std::int64_t room() const {
    const Discretization& dg = packing_.discretization();
    const std::int64_t memory = memory_ ? *memory_ : default_memory(dg, state_bytes_);
    const std::int64_t states = memory / std::max<std::int64_t>(state_bytes_, packing_.size());
    return std::ranges::min(dg.mesh().communicator().all_gather(states)) * packing_.size();
  }

  TimeLoop loop_;
  /// It has no values.
  State like_;
  Packing packing_;
  Fields arguments_;
  Tape tape_;
  Programs programs_;
  NamedExprs timed_terms_;
  TapedRoutine initial_;
  std::int64_t state_bytes_;
  std::optional<std::int64_t> memory_;
  std::vector<double> times_;
};

}  // namespace

std::string given_flag(const std::string& control) { return "(" + control + " is given)"; }

std::unique_ptr<Trajectory> time_trajectory(const ForwardProblem& problem, const Objective& objective,
                                            const State& like, const Fields& arguments,
                                            const std::vector<std::string>& controls,
                                            const GradientOptions& options) {
  return std::make_unique<TimeTrajectory>(problem, objective, like, arguments, controls, options);
}

}  // namespace opflow
