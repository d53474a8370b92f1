// Cuts matrices into tiles of rows, leaving out the columns that are zero in a tile. A derivative along
// a face needs only that face's nodes, so this saves up to half of a derivative's arithmetic.
#pragma once

#include <opflow/core/element/matrix.hpp>

namespace opflow::opencl {

struct RowTile {
  /// It may have fewer than the tiling allows.
  std::vector<int> rows;
  /// For each matrix, the columns in which one of these rows is not zero.
  std::vector<std::vector<int>> columns;
};

/// The sums that are in registers together are those of `rows` rows of `products` products.
struct Tiling {
  int rows = 0;
  int products = 0;
  std::vector<RowTile> tiles;
  double cycles = 0;
};

/// The tiling that takes the fewest cycles on a core with two multiply-adds and two loads a cycle, and a
/// latency of four. The matrices have the same number of rows.
Tiling choose_tiling(const std::vector<Matrix>& matrices, int products, int registers);

}  // namespace opflow::opencl
