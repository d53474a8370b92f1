#pragma once

#include <opflow/io/case/entry.hpp>
#include <opflow/solver/laws/conservation_law.hpp>
#include <opflow/solver/linear/linear_solver.hpp>

namespace opflow {

/// From a table such as time.solve, in which every key is optional.
SolverOptions read_solver_settings(const Entry& table);

/// Collective. Refuses an empty condition on a boundary of a steady equation that only diffuses, which then
/// has many solutions.
void require_steady_conditions(const Entry& root, const ConservationLaw& law, const Mesh& mesh);

}  // namespace opflow
