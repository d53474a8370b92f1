#pragma once

#include <opflow/solver/sparse/linear_system.hpp>

namespace opflow {

/// One cycle for a real, elliptic system on the volume. It learns all that it needs by applying the operator.
/// `is_strong` says whether that includes the inverse mass matrix, as rates do.
std::unique_ptr<Preconditioner> make_multigrid(const LinearSystem& system, bool is_strong);

}  // namespace opflow
