#include <opflow/solver/sparse/sparse_rows.hpp>

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include <opflow/core/base/error.hpp>

namespace opflow {

std::complex<double> SparseMatrix::operator()(std::int64_t row, std::int64_t column) const {
  if (row < 0 || row >= rows || column < 0 || column >= columns)
    throw InputError(
        "SparseMatrix",
        fmt::format("there is no entry ({}, {}) in {} rows by {} columns", row, column, rows, columns),
        "count both from 0");
  const std::span<const std::int64_t> stored = columns_in(*this, row);
  const auto found = std::ranges::find(stored, column);
  return found == stored.end() ? 0 : entry_of(*this, row_starts[row] + (found - stored.begin()));
}

SparseMatrix selection(std::vector<std::int64_t> picked, std::int64_t columns) {
  std::vector<std::int64_t> starts(picked.size() + 1);
  std::iota(starts.begin(), starts.end(), 0);
  return {.rows = std::ssize(picked),
          .columns = columns,
          .row_starts = std::move(starts),
          .column_indices = std::move(picked)};
}

SparseMatrix transposed(const SparseMatrix& matrix) {
  SparseMatrix turned{.rows = matrix.columns, .columns = matrix.rows, .is_complex = matrix.is_complex};
  turned.row_starts.resize(turned.rows + 1);
  for (const std::int64_t column : matrix.column_indices) ++turned.row_starts[column + 1];
  std::partial_sum(turned.row_starts.begin(), turned.row_starts.end(), turned.row_starts.begin());
  turned.column_indices.resize(matrix.column_indices.size());
  turned.values.resize(matrix.values.size());
  const int parts = matrix.values.empty() ? 0 : matrix.is_complex ? 2 : 1;
  std::vector<std::int64_t> next = turned.row_starts;
  for (std::int64_t row = 0; row < matrix.rows; ++row)
    for (std::int64_t k = matrix.row_starts[row]; k < matrix.row_starts[row + 1]; ++k) {
      const std::int64_t to = next[matrix.column_indices[k]]++;
      turned.column_indices[to] = row;
      for (int part = 0; part < parts; ++part)
        turned.values[to * parts + part] = matrix.values[k * parts + part];
    }
  return turned;
}

SparseMatrix for_each_entry(const SparseMatrix& matrix, int entries) {
  if (entries == 1) return matrix;
  SparseMatrix all{.columns = matrix.columns * entries};
  for (std::int64_t row = 0; row < matrix.rows; ++row)
    for (int entry = 0; entry < entries; ++entry, end_row(all))
      for (std::int64_t k = matrix.row_starts[row]; k < matrix.row_starts[row + 1]; ++k) {
        all.column_indices.push_back(matrix.column_indices[k] * entries + entry);
        if (!matrix.values.empty()) all.values.push_back(matrix.values[k]);
      }
  return all;
}

void pin_free_levels(SparseMatrix& matrix, int entries, double rounding) {
  for (int entry = 0; entry < entries; ++entry) {
    bool is_free = true;
    std::int64_t pinned = -1;
    double largest = 0;
    for (std::int64_t row = 0; is_free && row < matrix.rows; ++row) {
      std::complex<double> sum = 0;
      double size = 0;
      for (std::int64_t k = matrix.row_starts[row]; k < matrix.row_starts[row + 1]; ++k) {
        if (matrix.column_indices[k] % entries != entry) continue;
        const std::complex<double> value = entry_of(matrix, k);
        sum += value;
        size += std::abs(value);
        if (matrix.column_indices[k] == row &&
            (pinned < 0 || std::abs(value) > std::abs(entry_of(matrix, pinned))))
          pinned = k;
      }
      is_free = std::abs(sum) <= rounding * size;
      largest = std::max(largest, size);
    }
    if (!is_free || pinned < 0) continue;
    // A constraint's multiplier, such as a pressure, has nothing on the diagonal.
    double& diagonal = matrix.values[pinned * (matrix.is_complex ? 2 : 1)];
    diagonal += diagonal != 0 ? diagonal : largest;
  }
}

}  // namespace opflow
