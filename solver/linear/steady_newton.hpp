#pragma once

#include <opflow/solver/linear/newton.hpp>

namespace opflow {

/// The vector whose rates vanish, from `guess`. There is a rate for each field, in order. Throws a
/// NoConvergence that says how far it came.
Refined solve_nonlinear(const Packing& packing, const NamedExprs& rates, const Field& guess,
                        const Fields& arguments, const SolverOptions& settings);

/// The same for an equation that is known to be singular: the vector that time leads to.
Refined solve_in_time(const Packing& packing, const NamedExprs& rates, const Field& guess,
                      const Fields& arguments, const SolverOptions& settings);

}  // namespace opflow
