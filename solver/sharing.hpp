#pragma once

#include <opflow/solver/discretization_impl.hpp>

namespace opflow {

/// The ranks that each have a part of the values on `domain`. Those apart from the mesh are whole on every
/// rank.
inline Communicator ranks_sharing(const Discretization& dg, const Domain& domain) {
  const bool is_whole = domain.kind == Domain::Kind::Scalar || domain.kind == Domain::Kind::Points;
  return is_whole ? Communicator() : space_of(dg).ranks;
}

}  // namespace opflow
