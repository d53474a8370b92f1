#pragma once

#include <opflow/solver/gradient/gradient.hpp>

namespace opflow {

/// An objective as a function of one control, near its present value.
struct Neighbourhood {
  std::string control;
  Field value;
  Field gradient;
  double objective;
  /// The sum of the magnitudes of the objective's terms, and the relative error of computing them.
  double magnitude;
  double noise;
  /// With this added to the control. It is not finite if the run fails.
  std::function<double(const Field& change)> objective_after;
};

/// Collective.
TaylorTest taylor_test(const Discretization& dg, const Neighbourhood& near);

}  // namespace opflow
