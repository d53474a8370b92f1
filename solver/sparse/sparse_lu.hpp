#pragma once

#include <memory>
#include <span>

#include <opflow/solver/sparse/sparse_matrix.hpp>

namespace opflow {

/// The LU factors of a square matrix, by SuperLU.
class SparseLu {
 public:
  /// SuperLU counts in 32 bits, and starts with room for thirty times the matrix.
  static constexpr double kMostEntries = 7e7, kMostFill = 1.2e9;

  /// It eliminates the unknowns in `order`, and leaves the diagonal only for a much larger pivot. All of the
  /// diagonal must be stored. Throws a RunError if memory runs out, or if the matrix is singular: once
  /// it is equilibrated, its inverse must not magnify noise by more than `most_gain`.
  SparseLu(SparseMatrix matrix, std::vector<std::int64_t> order, double most_gain);
  ~SparseLu();

  /// Replaces a right-hand side by its solution. Complex numbers are pairs.
  void solve(std::span<double> values) const;

 private:
  struct Factors;

  double gain() const;

  int parts_;
  std::vector<std::int64_t> order_;
  std::vector<double> row_scales_;
  std::vector<double> column_scales_;
  std::unique_ptr<Factors> factors_;
};

}  // namespace opflow
