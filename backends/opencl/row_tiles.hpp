// Cuts matrices into tiles of rows, leaving out the columns that are zero in a tile. A derivative along
// a face needs only that face's nodes, so this saves up to half of a derivative's arithmetic.
#pragma once

#include <span>

#include <opflow/core/element/matrix.hpp>

namespace opflow::opencl {

struct RowTile {
  /// The last tile may have fewer than the others.
  std::vector<int> rows;
  /// For each matrix, the columns in which one of these rows is not zero.
  std::vector<std::vector<int>> columns;
};

/// Groups rows that have their zeros in common. The matrices have the same number of rows.
std::vector<RowTile> tile_rows(std::span<const Matrix* const> matrices, int rows_in_tile);

}  // namespace opflow::opencl
