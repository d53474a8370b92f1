// Means over time. They are part of a state, so they go back with it, and pass through its checkpoints.
#pragma once

#include <opflow/core/types/inference.hpp>
#include <opflow/solver/state.hpp>

namespace opflow {

struct RunningMean {
  /// The input that stands for it.
  std::string name;
  /// These two are on the volume, or one value for the whole mesh.
  Field mean;
  Field last_sample;
  /// The fingerprint of its expression and its start.
  double mark;
  /// The times that it spans: from its start to that of the last sample. Both are NaN before the first.
  double from;
  double to;
};

/// Immutable, so that copies of a state may share one.
class TimeAverages {
 public:
  /// Those of a checkpoint, which does not tell how to continue them.
  explicit TimeAverages(std::vector<RunningMean> saved) : means_(std::move(saved)) {}
  /// For State::keep_averages().
  static std::shared_ptr<const TimeAverages> of(State state, const Averaging& averaging,
                                                const Fields& arguments);

  const std::vector<RunningMean>& means() const { return means_; }
  /// The same averages, going on from those of `earlier` that have their marks. That may be null.
  std::shared_ptr<const TimeAverages> continuing(const TimeAverages* earlier, const Discretization& dg) const;

  /// StateAccess::advance(), with the samples that are due before and after that step.
  static void advance(State& state, Field packed, double time, const Fields& arguments);

 private:
  struct Plan {
    std::optional<double> start;
    int every;
    Fields arguments;
    BoundOperator update;
  };

  std::shared_ptr<const TimeAverages> sampled(const State& state, const Fields& arguments) const;

  std::vector<RunningMean> means_;
  std::shared_ptr<const Plan> plan_;
};

/// The input that stands for the average of this name.
std::string mean_name(const std::string& name);
/// That of the average of `value`, which has the complete `type`. Throws a TypeError if there can be none.
Type mean_type(const Expr& value, const Type& type, DType precision);

}  // namespace opflow
