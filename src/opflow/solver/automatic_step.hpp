#pragma once

#include <opflow/solver/stepper.hpp>

namespace opflow {

/// dt = cfl × factor × the least of inradius / wave speed.
class StepEstimator {
 public:
  /// The speed is also taken in the boundary states that `rates` uses.
  StepEstimator(const AutomaticStep& settings, const Method& method, const Operator& rates,
                const State& state, const Fields& arguments);

  /// Waits for the state, unless the speed is the same at all times. Not finite if the speed is 0 or NaN.
  double operator()(const State& state);

 private:
  Fields arguments_;
  double scale_;
  bool varies_ = false;
  BoundOperator fastest_;
  std::optional<double> last_;
};

}  // namespace opflow
