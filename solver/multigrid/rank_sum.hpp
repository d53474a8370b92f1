#pragma once

#include <opflow/solver/multigrid/continuous_space.hpp>
#include <opflow/solver/sparse/device_algebra.hpp>

namespace opflow {

/// Completes a vector of sums over this rank's elements with the other ranks' parts.
class RankSum {
 public:
  /// The vector has so many `entries` at each of `points`. It sends some points to each other rank, and gets
  /// some from each. `algebra` must outlive it.
  RankSum(const DeviceAlgebra& algebra, Communicator ranks, std::int64_t points, int entries,
          const SharedEntries& sent, const SharedEntries& received);

  /// Collective.
  DeviceVector operator()(DeviceVector own) const;

 private:
  const DeviceAlgebra& algebra_;
  Communicator ranks_;
  std::vector<std::int64_t> sent_counts_;
  DeviceMatrix pack_, unpack_;
};

}  // namespace opflow
