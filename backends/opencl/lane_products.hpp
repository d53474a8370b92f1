// How a CPU multiplies the products of a level: as they stand, or by parities where that takes fewer cycles.
#pragma once

#include <opflow/backends/opencl/levels.hpp>
#include <opflow/core/element/parities.hpp>

namespace opflow::opencl {

struct LaneProducts {
  /// Products that have the same matrices.
  struct Batch {
    std::vector<Id> products;
    std::vector<Matrix> matrices;
    /// For the butterflies that follow, if any do.
    const ParityBasis* rows = nullptr;
  };

  std::vector<Batch> batches;
  /// For the butterflies on the operands, by their extent.
  std::map<Extent, const ParityBasis*> columns;
  double cycles = 0;
};

LaneProducts arrange_products(const kernel::Graph& graph, const Level& level,
                              const ReferenceElement& element);

/// Derivatives along the reference axes are sums of those along the axes of symmetry, which have fewer
/// entries between butterflies. This takes the latter, if the kernel gets faster.
kernel::Kernel split_by_parity(const kernel::Kernel& kernel, const ReferenceElement& element);

}  // namespace opflow::opencl
