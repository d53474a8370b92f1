// Algebraic coarsening by smoothed aggregation: Vaněk, Mandel and Brezina, Computing 56 (1996).
#pragma once

#include <opflow/solver/sparse/sparse_matrix.hpp>

namespace opflow {

struct CoarseLevel {
  SparseMatrix matrix;
  /// A diagonal whose product with the matrix has no eigenvalue above 1.
  std::vector<double> weights;
  /// From the next level. The last has none.
  SparseMatrix prolongation;
  /// Of the last level, if that is small.
  SparseMatrix inverse;
};

/// The unknowns are so many `entries` at each vertex. All levels can represent the vectors `smooth`, which
/// the operator hardly acts on. They start with a constant in each entry.
std::vector<CoarseLevel> coarsen(SparseMatrix matrix, int entries,
                                 const std::vector<std::vector<double>>& smooth);

}  // namespace opflow
