#pragma once

#include <opflow/solver/stepping/packed_equation.hpp>

namespace opflow {

/// The state after a step of the classical method, which also starts multistep methods.
Expr rk4_step(StepTemplate& step);

}  // namespace opflow
