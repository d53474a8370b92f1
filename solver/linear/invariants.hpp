// Totals that an equation conserves, such as the mass in a closed box. Each leaves its steady states a
// family, of which the initial values pick one.
#pragma once

#include <opflow/solver/linear/survey.hpp>

namespace opflow {

struct Invariants {
  /// Of the independent sums of the entries' integrals whose rates do not depend on the fields.
  int count = 0;
  /// Whether such a rate is not zero.
  bool drifts = false;
};

/// Collective. `rates` takes a disturbance of a vector, whose entries have these `peaks` and `sizes`. The
/// survey is of the Jacobian there.
Invariants find_invariants(Survey& survey, const std::function<Field(const Field&)>& rates,
                           const PerEntry& peaks, const PerEntry& sizes, DType precision);

}  // namespace opflow
