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

/// For each face node, the node that the matrix adds it to, or -1. Nothing unless it does only that.
std::optional<std::vector<int>> scatter_targets(const kernel::ElementMatrix& matrix);
/// Takes such terms out of their sums. A loop over the face nodes adds them faster than tiles of rows would.
kernel::Kernel split_off_scatters(kernel::Kernel kernel);
/// Removes those products from a level, and gives them.
std::vector<Id> take_scatters(const kernel::Graph& graph, Level& level);

/// Derivatives along the reference axes are sums of those along the axes of symmetry, which have fewer
/// entries between butterflies. This takes the latter, if the kernel gets faster.
kernel::Kernel split_by_parity(const kernel::Kernel& kernel, const ReferenceElement& element);

}  // namespace opflow::opencl
