#pragma once

#include <opflow/solver/stepping/integrator.hpp>
#include <opflow/solver/stepping/jacobian.hpp>
#include <opflow/solver/stepping/scheme.hpp>
#include <opflow/solver/stepping/time_signals.hpp>

namespace opflow {

enum class Terms : std::uint8_t {
  All,
  /// Without derivatives and lifts of the fields. A method's implicit part stays.
  Sources,
  /// Only for Jacobians: the implicit part, and its own sources.
  Implicit,
  ImplicitSources,
};

/// A run with an abrupt source takes at least so many steps, lest all stages miss the range in which it acts.
inline constexpr double kStepsWithAbruptSource = 200;

/// Two packed states side by side, with a number for each entry.
struct Gap {
  /// The values of the first.
  std::vector<kernel::Interval> range;
  /// The largest size in the first, and in their difference.
  std::vector<double> magnitude;
  std::vector<double> difference;
  /// From the least to the largest value of the difference.
  std::vector<double> difference_span;
  /// The mean size of the difference, over that of the first.
  std::vector<double> mean_share;
};

/// What can be found out about an equation and its method by trying them, apart from the run. Each part is
/// compiled when it is first needed.
class Dynamics {
 public:
  /// All arguments must outlive this. `integrator` is the run's own.
  Dynamics(const Scheme& scheme, const Fields& arguments, const PackedEquation& equation,
           Integrator& integrator);

  const Method& method() const { return scheme_.method; }
  bool captures_shocks() const { return scheme_.capturing.has_value(); }
  const Packing& packing() const { return equation_.packing(); }
  /// The spacing of numbers near 1.
  double rounding() const { return epsilon(packing().dtype()); }

  /// Those of All and Sources leave out the implicit part.
  const Jacobian& jacobian(Terms terms = Terms::All);
  /// Of all terms, with the present arguments.
  const TimeSignals& signals(const State& state);
  void set_arguments(const Fields& changed);

  /// Whether any term is not transport, which the stability limit would resolve.
  bool has_sources();
  /// Whether a source jumps with a field, as a thermostat does.
  bool has_switching_source() const { return has_switching_source_; }
  /// Whether a source may act in only a narrow range of a field's values, as latent heat does.
  bool has_abrupt_source() const { return has_abrupt_source_; }
  /// Whether the Jacobian is the same for all states and times.
  bool is_linear_and_steady() { return !jacobian().varies() && !has_switching_source_; }

  /// `state` a step later, or nothing if that is not finite or cannot be solved for.
  std::optional<State> after(const State& state, double dt, Terms terms = Terms::All);
  Gap compare(const State& a, const State& b);
  /// The largest value of each entry, and then of its negative. It does not wait.
  Field submit_extremes(const State& state);
  /// The largest size of each entry.
  std::vector<double> magnitudes(const State& state);
  /// `state` plus `factor` times a packed vector. The method starts afresh from it.
  State displaced(const State& state, const Field& direction, double factor);
  /// The same with a factor for each entry.
  State displaced(const State& state, const Field& direction, const std::vector<double>& factors);

 private:
  /// An equation that takes steps of any given size.
  struct Rehearsal {
    PackedEquation equation;
    std::unique_ptr<Integrator> integrator;
  };

  Integrator& integrator(const State& state, Terms terms);
  bool applies_in_a_source(bool (*is_meant)(Function)) const;

  const Scheme& scheme_;
  const Fields& arguments_;
  const PackedEquation& equation_;
  Integrator& integrator_;
  Operator sources_;
  bool has_switching_source_;
  bool has_abrupt_source_;
  std::map<Terms, Jacobian> jacobians_;
  std::map<Terms, Rehearsal> rehearsals_;
  std::optional<TimeSignals> signals_;
  std::optional<bool> has_sources_;
  std::optional<Routine> extremes_;
  std::optional<Routine> compare_;
  std::optional<Routine> displace_;
};

/// From what submit_extremes() gives.
std::vector<kernel::Interval> ranges_of(const Field& extremes);

/// A copy of `state` at another time, from which a method starts afresh.
State restarted_at(State state, double time);

}  // namespace opflow
