// What follows from the coefficients of an explicit Runge-Kutta method.
#pragma once

#include <opflow/solver/stepping/integrator.hpp>

namespace opflow {

/// `table` with i entries in row i, and with its `c`. Throws an InputError for a table that is not that of
/// an explicit, consistent method.
ButcherTable checked(ButcherTable table);

/// All of a method but its integrator, from a checked table.
Method::Impl describe(const std::string& name, const ButcherTable& table);

/// Whether the last stage of a checked table only takes the rate of the step's result.
bool ends_with_next_rate(const ButcherTable& table);

}  // namespace opflow
