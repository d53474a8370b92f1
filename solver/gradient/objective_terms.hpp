#pragma once

#include <opflow/solver/gradient/trajectory.hpp>
#include <opflow/solver/packing.hpp>
#include <opflow/solver/tape/pullback.hpp>

namespace opflow {

/// An objective, compiled. The device takes a few numbers from each state, and the host combines those.
class ObjectiveTerms {
 public:
  /// The numbers of one run, by state.
  struct Series {
    std::vector<double> times;
    std::vector<double> running;
    /// For each group of receivers.
    std::vector<std::vector<std::vector<double>>> samples;
    /// The packed fields of the last state.
    Field end = 0.0;
  };
  struct Value {
    double objective = 0;
    std::vector<std::vector<double>> recorded;
    /// The sum of the magnitudes of its terms.
    double magnitude = 0;
  };

  /// Throws an InputError for a term that is at fault.
  ObjectiveTerms(Objective objective, const State& like, const Fields& arguments,
                 std::vector<std::string> controls);

  /// Fills in `series`. The references must outlive it.
  Trajectory::Visit collect(Series& series, const Fields& arguments) const;
  Value evaluate(const Series& series, const Fields& arguments) const;
  /// Warns, once, if the running term's integral over every second state is a few percent off.
  void warn_if_unresolved(const Series& series);
  /// Adds the cotangents of the states, and to `sums` those of the controls that the terms use themselves.
  /// The references must outlive it.
  Tape::Seed seed(const Series& series, const Value& value, const Cotangents& cotangents,
                  const Fields& arguments, Fields& sums);

 private:
  struct Group {
    BoundOperator sampler;
    /// Of the samples of one state, as a real vector.
    int size;
  };

  /// By state. Those that no time needs are empty.
  std::vector<std::vector<double>> cotangents_of_samples(std::size_t group, const Series& series,
                                                         const Value& value,
                                                         const Cotangents& cotangents) const;
  void check(const Cotangents& cotangents, const Value& value) const;

  Objective objective_;
  Packing packing_;
  std::optional<Routine> at_end_;
  std::optional<Routine> running_;
  std::vector<Group> groups_;
  std::optional<Pullback> pullback_;
  bool has_warned_ = false;
};

}  // namespace opflow
