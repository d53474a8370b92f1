#pragma once

#include <opflow/solver/multigrid/rank_sum.hpp>

namespace opflow {

/// Moves packed vectors between the elements' nodes, the continuous nodes and the vertices, on the device.
/// Restrictions are the transposes of prolongations, and are collective.
class Transfers {
 public:
  /// All three must outlive it.
  Transfers(const DeviceAlgebra& algebra, const PackedLayout& layout, const ContinuousSpace& space,
            const Packing& packing);

  /// `scales`, unless it is null, multiplies the sums.
  DeviceVector to_nodes(const DeviceVector& fine, const DeviceVector& scales = {}) const;
  DeviceVector to_vertices(const DeviceVector& fine) const;
  /// Adds to `fine`, in place.
  DeviceVector add_from_vertices(const DeviceVector& fine, const DeviceVector& coarse) const;
  DeviceVector from_vertices(const DeviceVector& coarse, const DeviceVector& zeros) const;
  /// For a Combination: each value's position in a vector on the continuous nodes.
  const DeviceVector& picks() const { return picks_; }

 private:
  DeviceAlgebra::Combination plus_interpolant(const DeviceVector& fine, const DeviceVector& coarse) const;

  const DeviceAlgebra& algebra_;
  std::int64_t size_;
  DeviceVector picks_;
  DeviceMatrix sum_copies_, interpolation_, restriction_;
  RankSum node_sum_, vertex_sum_;
};

}  // namespace opflow
