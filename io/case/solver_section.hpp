#pragma once

#include <opflow/io/case/entry.hpp>
#include <opflow/solver/linear/linear_solver.hpp>

namespace opflow {

/// From a table such as time.solve, in which every key is optional.
SolverOptions read_solver_settings(const Entry& table);

}  // namespace opflow
