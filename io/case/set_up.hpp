// What both a run and a gradient of a case start from. Collective.
#pragma once

#include <opflow/io/case/case_impl.hpp>

namespace opflow {

/// Checks the case's `rates` against the mesh, and its size against the device. It builds nothing.
Discretization checked_discretization(const Case::Impl& problem, const Device& device, const Operator& rates);
/// The parameters and the data.
Fields arguments_of(const Case::Impl& problem, const Discretization& dg);

}  // namespace opflow
