#pragma once

#include <complex>
#include <cstdint>
#include <vector>

#include <opflow/core/base/export.hpp>

OPFLOW_BEGIN_API

/// A matrix in compressed sparse rows, as SciPy, Eigen and PETSc take it. On several ranks each holds its own
/// rows, and the numbers of rows and of columns go rank by rank.
struct SparseMatrix {
  /// Counts this rank's.
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  /// Counts the rows of all lower ranks.
  std::int64_t first_row = 0;
  bool is_complex = false;
  /// Row i has the entries from row_starts[i] up to row_starts[i + 1].
  std::vector<std::int64_t> row_starts{0};
  std::vector<std::int64_t> column_indices;
  /// A complex entry is its real part and then its imaginary part.
  std::vector<double> values;

  /// Gives 0 where nothing is stored. `row` counts from this rank's first.
  std::complex<double> operator()(std::int64_t row, std::int64_t column) const;
};

OPFLOW_END_API
