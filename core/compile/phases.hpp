// Which values must pass through memory, and how early each can be computed.
#pragma once

#include <opflow/core/compile/workspace.hpp>

namespace opflow {

/// Values of one phase can share a kernel. A new phase starts where a value has to be complete in memory:
/// because a face or a probe reads it, or it is reduced, kept, or handed to a host function.
struct Phases {
  /// The phase of given arrays, which are complete before any kernel runs.
  static constexpr int kGiven = -1;

  std::vector<Id> live;
  /// By id. An array's is that of the instruction that writes it.
  std::vector<int> phase;
  /// By id: scalar values that must be stored although they are no part of an array.
  std::vector<bool> spilled;
};

/// It has a kernel of its own, with no other products before it and nothing after it.
inline bool is_product_onto_faces(const Value& value) {
  return value.kind == Kind::Product && value.extent == Extent::FaceNode;
}

/// Without fusion, the operands and results of matrix products pass through memory too, but for
/// those on quadrature grids, which are large.
Phases assign_phases(const Workspace& graph, const std::vector<Id>& roots, bool fuse);

}  // namespace opflow
