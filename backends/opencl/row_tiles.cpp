#include <opflow/backends/opencl/row_tiles.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <map>
#include <numeric>
#include <queue>
#include <span>

namespace opflow::opencl {
namespace {

/// One bit for each column of all the matrices.
using Pattern = std::vector<std::uint64_t>;

Pattern pattern_of(std::span<const Matrix> matrices, int row) {
  Pattern pattern;
  for (const Matrix& matrix : matrices)
    for (int column = 0; column < matrix.columns; ++column) {
      if (column % 64 == 0) pattern.push_back(0);
      pattern.back() = pattern.back() << 1 | (matrix(row, column) != 0);
    }
  return pattern;
}

int differences(const Pattern& a, const Pattern& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0, std::plus(),
                               [](auto x, auto y) { return std::popcount(x ^ y); });
}

/// Whether both have columns, but none in common. One tile would then save nothing over two.
bool are_apart(const Pattern& a, const Pattern& b) {
  const Pattern none(a.size());
  return a != none && b != none && std::ranges::equal(a, b, [](auto x, auto y) { return (x & y) == 0; });
}

std::vector<int> used_columns(const Matrix& matrix, const std::vector<int>& rows) {
  std::vector<int> columns;
  for (int column = 0; column < matrix.columns; ++column)
    if (std::ranges::any_of(rows, [&](int row) { return matrix(row, column) != 0; }))
      columns.push_back(column);
  return columns;
}

/// Groups rows that have their zeros in common.
std::vector<RowTile> tile_rows(std::span<const Matrix> matrices, int rows_in_tile) {
  // The thousands of rows of a fine grid have few patterns.
  std::map<Pattern, std::queue<int>> left;
  for (int row = 0; row < matrices[0].rows; ++row) left[pattern_of(matrices, row)].push(row);

  // A tile starts from the sparsest row left, and grows by the one most like what it has.
  std::vector<RowTile> tiles;
  while (!left.empty()) {
    RowTile& tile = tiles.emplace_back();
    Pattern used(left.begin()->first.size());
    while (!left.empty() && std::ssize(tile.rows) < rows_in_tile) {
      const auto nearest = std::ranges::min_element(left, {}, [&](const auto& alike) {
        return std::pair(differences(used, alike.first), alike.second.front());
      });
      auto& [pattern, rows] = *nearest;
      if (are_apart(used, pattern)) break;
      std::ranges::transform(used, pattern, used.begin(), std::bit_or());
      tile.rows.push_back(rows.front());
      rows.pop();
      if (rows.empty()) left.erase(nearest);
    }
    for (const Matrix& matrix : matrices) tile.columns.push_back(used_columns(matrix, tile.rows));
  }
  return tiles;
}

}  // namespace

Tiling choose_tiling(const std::vector<Matrix>& matrices, int products, int registers) {
  constexpr int kCyclesToStartLoop = 4;
  Tiling best{.cycles = std::numeric_limits<double>::infinity()};
  for (int rows = 1; rows + 2 <= registers; ++rows) {
    const std::vector<RowTile> tiles = tile_rows(matrices, rows);
    for (int some = 1; some <= products && rows * some + std::min(rows, some) < registers; ++some) {
      const int loads = rows + some + 1;
      const double per_column = std::max({rows * some / 2.0, loads / 2.0, 4.0}) + 0.1 * loads;
      double cycles = 0;
      for (const RowTile& tile : tiles) {
        cycles += rows * some;  // The stores.
        for (const std::vector<int>& columns : tile.columns)
          cycles += per_column * static_cast<double>(columns.size()) + kCyclesToStartLoop;
      }
      cycles *= std::ceil(1.0 * products / some);
      if (cycles < best.cycles) best = {rows, some, tiles, cycles};
    }
  }
  return best;
}

}  // namespace opflow::opencl
