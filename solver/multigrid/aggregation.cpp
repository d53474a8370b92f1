#include <opflow/solver/multigrid/aggregation.hpp>

#include <algorithm>

#include <Eigen/LU>
#include <Eigen/SparseCore>

#include <opflow/solver/sparse/sparse_rows.hpp>

namespace opflow {
namespace {

using Sparse = Eigen::SparseMatrix<double, Eigen::RowMajor, std::int64_t>;
using Numbers = std::vector<std::int64_t>;

constexpr std::int64_t kLargestInverse = 400;
/// Of a node's strongest coupling. A flat element couples its diagonals a quarter as strongly.
constexpr double kStrong = 0.35;
/// A node whose couplings cancel less than this share of its diagonal is left to the smoother.
constexpr double kDominant = 0.3;

SparseMatrix plain(Sparse matrix) {
  matrix.makeCompressed();
  return {.rows = matrix.rows(),
          .columns = matrix.cols(),
          .row_starts = {matrix.outerIndexPtr(), matrix.outerIndexPtr() + matrix.rows() + 1},
          .column_indices = {matrix.innerIndexPtr(), matrix.innerIndexPtr() + matrix.nonZeros()},
          .values = {matrix.valuePtr(), matrix.valuePtr() + matrix.nonZeros()}};
}

Sparse for_eigen(const SparseMatrix& matrix) {
  return Eigen::Map<const Sparse>(matrix.rows, matrix.columns, std::ssize(matrix.values),
                                  matrix.row_starts.data(), matrix.column_indices.data(),
                                  matrix.values.data());
}

/// 0 for 0.
Eigen::VectorXd reciprocals(const Eigen::VectorXd& values) {
  return values.unaryExpr([](double value) { return value == 0 ? 0 : 1 / value; });
}

/// By Gershgorin's bound for the matrix with a unit diagonal, which holds in any units.
Eigen::VectorXd smoothing_weights(const Sparse& matrix) {
  const Eigen::VectorXd diagonal = matrix.diagonal(), roots = diagonal.cwiseAbs().cwiseSqrt();
  const Eigen::VectorXd sums = matrix.cwiseAbs() * reciprocals(roots);
  return reciprocals(sums.cwiseProduct(roots).cwiseProduct(diagonal.cwiseSign()));
}

/// A level's unknowns come in *nodes*, which are aggregated whole.
struct Grid {
  Sparse matrix;
  /// By unknown, rising.
  Numbers node_of;
  Eigen::MatrixXd smooth;

  std::int64_t nodes() const { return node_of.back() + 1; }
};

/// Nodes × nodes.
struct Couplings {
  /// Positive between nodes that want to be alike, without a diagonal. It has only the strong ones.
  Sparse strengths;
  std::vector<bool> is_dominant;
};

Couplings couplings_of(const Grid& grid, int entries) {
  Couplings found{Sparse(grid.nodes(), grid.nodes()), std::vector<bool>(grid.nodes(), true)};
  for (int entry = 0; entry < entries; ++entry) {
    SparseMatrix spread = selection(grid.node_of, grid.nodes());
    spread.values.assign(grid.smooth.col(entry).begin(), grid.smooth.col(entry).end());
    const Sparse levels = for_eigen(spread).pruned();
    const Sparse energy = Sparse(levels.transpose()) * Sparse(grid.matrix * levels);
    const Eigen::VectorXd diagonal = energy.diagonal(), sums = energy * Eigen::VectorXd::Ones(grid.nodes());
    for (std::int64_t i = 0; i < grid.nodes(); ++i)
      if (sums(i) / diagonal(i) < 1 - kDominant) found.is_dominant[i] = false;
    const Eigen::VectorXd scales = reciprocals(diagonal.cwiseAbs().cwiseSqrt());
    found.strengths -=
        Sparse(scales.cwiseProduct(diagonal.cwiseSign()).asDiagonal() * energy * scales.asDiagonal());
  }
  found.strengths += Sparse(found.strengths.transpose());
  std::vector<double> strongest(grid.nodes());
  for (std::int64_t i = 0; i < grid.nodes(); ++i)
    for (Sparse::InnerIterator it(found.strengths, i); it; ++it)
      strongest[i] = std::max(strongest[i], it.value());
  found.strengths.prune(
      [&](std::int64_t i, std::int64_t, double value) { return value > kStrong * strongest[i]; });
  return found;
}

/// The nodes of each aggregate: first each node whose neighbours are all free, with them, and then the rest
/// join their strongest neighbour.
std::vector<Numbers> aggregate(const Couplings& couplings) {
  const Sparse& strengths = couplings.strengths;
  Numbers owner(strengths.rows(), -1);
  std::vector<Numbers> aggregates;
  const auto is_waiting = [&](std::int64_t i) { return owner[i] < 0 && !couplings.is_dominant[i]; };
  const auto found_at = [&](std::int64_t root) {
    Numbers& members = aggregates.emplace_back(1, root);
    for (Sparse::InnerIterator it(strengths, root); it; ++it)
      if (is_waiting(it.col())) members.push_back(it.col());
    for (const std::int64_t i : members) owner[i] = std::ssize(aggregates) - 1;
  };
  for (std::int64_t i = 0; i < strengths.rows(); ++i) {
    bool is_free = is_waiting(i);
    for (Sparse::InnerIterator it(strengths, i); it; ++it) is_free = is_free && owner[it.col()] < 0;
    if (is_free) found_at(i);
  }
  for (std::int64_t i = 0; i < strengths.rows(); ++i) {
    if (!is_waiting(i)) continue;
    std::pair<double, std::int64_t> best;
    for (Sparse::InnerIterator it(strengths, i); it; ++it)
      if (owner[it.col()] >= 0) best = std::max(best, {it.value(), owner[it.col()]});
    aggregates[best.second].push_back(i);
  }
  return aggregates;
}

/// An orthonormal basis of the smooth vectors on each aggregate. It gives `next` its nodes and vectors.
Sparse tentative_prolongation(const Grid& grid, const std::vector<Numbers>& aggregates, Grid& next) {
  SparseMatrix bases{.columns = grid.matrix.rows()};
  for (std::int64_t node = 0; const Numbers& members : aggregates) {
    Numbers unknowns;
    for (const std::int64_t member : members)
      for (auto [i, end] = std::ranges::equal_range(grid.node_of, member); i != end; ++i)
        unknowns.push_back(i - grid.node_of.begin());
    std::ranges::sort(unknowns);
    std::vector<Eigen::VectorXd> basis;
    for (const auto& smooth : grid.smooth.colwise()) {
      Eigen::VectorXd vector = smooth(unknowns);
      const double length = vector.norm();
      for (int pass = 0; pass < 2; ++pass)
        for (const Eigen::VectorXd& earlier : basis) vector -= earlier.dot(vector) * earlier;
      if (!(vector.norm() > 1e-9 * length)) continue;
      basis.emplace_back(vector.normalized());
      for (std::int64_t i = 0; i < vector.size(); ++i)
        if (basis.back()(i) != 0) append(bases, unknowns[i], basis.back()(i));
      end_row(bases);
      next.node_of.push_back(node);
    }
    ++node;
  }
  const Sparse restriction = for_eigen(bases);
  next.smooth = restriction * grid.smooth;
  return restriction.transpose();
}

/// Moves the weak couplings of a scalar equation to the diagonal, so that smoothing does not widen the
/// stencil along them. Its smooth vector stays smooth.
Sparse filtered(const Grid& grid, const Sparse& strengths) {
  Sparse strong = grid.matrix;
  strong.prune([&](std::int64_t i, std::int64_t j, double) { return i == j || strengths.coeff(i, j) != 0; });
  const Eigen::VectorXd lost = (grid.matrix - strong) * grid.smooth.col(0);
  for (std::int64_t i = 0; i < strong.rows(); ++i) strong.coeffRef(i, i) += lost(i) / grid.smooth(i, 0);
  return strong;
}

SparseMatrix dense_inverse(const Sparse& matrix) {
  const Eigen::VectorXd scales = reciprocals(Eigen::VectorXd(matrix.diagonal()).cwiseAbs().cwiseSqrt());
  const Eigen::MatrixXd scaled = scales.asDiagonal() * matrix.toDense() * scales.asDiagonal();
  const Eigen::MatrixXd inverse = scales.asDiagonal() * scaled.inverse() * scales.asDiagonal();
  return plain(inverse.sparseView());
}

}  // namespace

std::vector<CoarseLevel> coarsen(SparseMatrix matrix, int entries,
                                 const std::vector<std::vector<double>>& smooth) {
  Grid grid{for_eigen(matrix), {}, Eigen::MatrixXd(matrix.rows, smooth.size())};
  for (std::int64_t i = 0; i < matrix.rows; ++i) grid.node_of.push_back(i / entries);
  for (std::size_t k = 0; k < smooth.size(); ++k) std::ranges::copy(smooth[k], grid.smooth.col(k).begin());
  for (std::vector<CoarseLevel> levels;; matrix = plain(grid.matrix)) {
    const Eigen::VectorXd weights = smoothing_weights(grid.matrix);
    CoarseLevel& level =
        levels.emplace_back(CoarseLevel{std::move(matrix), {weights.begin(), weights.end()}});
    if (grid.matrix.rows() <= kLargestInverse) {
      level.inverse = dense_inverse(grid.matrix);
      return levels;
    }
    const Couplings couplings = couplings_of(grid, entries);
    Grid next;
    const Sparse tentative = tentative_prolongation(grid, aggregate(couplings), next);
    if (tentative.cols() == 0 || 10 * tentative.cols() > 9 * tentative.rows()) return levels;
    const Sparse smoother = smooth.size() == 1 ? filtered(grid, couplings.strengths) : grid.matrix;
    const Eigen::VectorXd steps = 1.5 * smoothing_weights(smoother);
    const Sparse prolongation = tentative - Sparse(steps.asDiagonal() * Sparse(smoother * tentative));
    next.matrix = Sparse(prolongation.transpose()) * Sparse(grid.matrix * prolongation);
    level.prolongation = plain(prolongation);
    grid = std::move(next);
  }
}

}  // namespace opflow
