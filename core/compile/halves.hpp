#pragma once

#include <opflow/core/compile/workspace.hpp>

namespace opflow {

/// 2^exponent times the rest.
struct Halved {
  int exponent = 0;
  Id rest = 0;
};

/// Takes the powers of two out of a pair's formula. Each mean in it has a half, and the matrix that sums the
/// pairs can take them all for nothing.
Halved take_out_halves(Workspace& graph, Id formula);

}  // namespace opflow
