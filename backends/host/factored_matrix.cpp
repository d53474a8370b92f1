#include <opflow/backends/host/factored_matrix.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <opflow/core/element/kronecker.hpp>

namespace opflow::host {
namespace {

/// The rows or the columns of a tensor element's matrix, cut into the faces that they lie on.
struct Side {
  Side(int count, kernel::Extent extent, const ReferenceElement& element)
      : is_on_faces(on_faces(extent)),
        parts(is_on_faces && count == point_count(extent, element) ? element.faces : 1),
        points(count / parts),
        axes(element.dimension - is_on_faces) {}

  /// The points along each axis. Where a face meets the volume, it has one along its normal.
  std::vector<int> sizes(int face, const Side& other) const {
    std::vector<int> each(axes, static_cast<int>(std::lround(std::pow(points, 1.0 / axes))));
    if (axes < other.axes) each.insert(each.begin() + face / 2, 1);
    return each;
  }

  bool is_on_faces;
  int parts;
  int points;
  int axes;
};

int count_points(std::span<const int> sizes) {
  return std::reduce(sizes.begin(), sizes.end(), 1, std::multiplies());
}

}  // namespace

FactoredMatrix::Sparse::Sparse(const Matrix& dense) : Sparse(dense, 1, 1) {}

FactoredMatrix::Sparse::Sparse(const Matrix& factor, int inner, int outer) {
  for (int row = 0; row < outer * factor.rows * inner; ++row) {
    const int line = row / inner / factor.rows * factor.columns * inner + row % inner;
    for (int column = 0; column < factor.columns; ++column)
      if (const double entry = factor(row / inner % factor.rows, column); entry != 0) {
        columns.push_back(line + column * inner);
        entries.push_back(entry);
      }
    starts.push_back(static_cast<int>(entries.size()));
  }
}

void FactoredMatrix::Sparse::multiply_add(const Word* vectors, Word* sums) const {
  for (int row = 0; row < rows(); ++row) {
    std::array<double, kLanes> sum{};
    for (int i = starts[row]; i < starts[row + 1]; ++i) {
      const Word* vector = vectors + columns[i] * kLanes;
#pragma GCC unroll 16
      for (int lane = 0; lane < kLanes; ++lane) sum[lane] += entries[i] * vector[lane].real;
    }
#pragma GCC unroll 16
    for (int lane = 0; lane < kLanes; ++lane) sums[row * kLanes + lane].real += sum[lane];
  }
}

std::vector<FactoredMatrix::Sparse> FactoredMatrix::cheapest_form(const Matrix& part,
                                                                  const std::vector<int>& rows,
                                                                  std::vector<int> columns) {
  const Sparse whole(part);
  if (whole.entries.empty()) return {};
  const bool fits = count_points(rows) == part.rows && count_points(columns) == part.columns;
  const auto factors = fits ? kronecker_factors(part, rows, columns) : std::nullopt;
  if (!factors) return {whole};

  // Axes that lose points go first, and spare the later ones work.
  std::vector<std::size_t> axes(rows.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::stable_sort(axes, {}, [&](std::size_t axis) { return rows[axis] - columns[axis]; });
  std::vector<Sparse> chain;
  std::size_t cost = 0;
  for (const std::size_t axis : axes) {
    const std::span<const int> sizes = columns;
    cost += chain
                .emplace_back((*factors)[axis], count_points(sizes.first(axis)),
                              count_points(sizes.subspan(axis + 1)))
                .entries.size();
    columns[axis] = rows[axis];
  }
  return cost < whole.entries.size() ? chain : std::vector{whole};
}

FactoredMatrix::FactoredMatrix(const kernel::ElementMatrix& matrix, kernel::Extent rows,
                               const ReferenceElement& element) {
  const Matrix& entries = *matrix.entries;
  if (!element.shape.is_tensor()) {
    parts_.push_back({0, 0, {Sparse(entries)}});
    return;
  }
  const Side to(entries.rows, rows, element), from(entries.columns, matrix.extent, element);
  Matrix part(to.points, from.points);
  for (int i = 0; i < to.parts; ++i)
    for (int j = 0; j < from.parts; ++j) {
      for (int row = 0; row < part.rows; ++row)
        for (int column = 0; column < part.columns; ++column)
          part(row, column) = entries(i * part.rows + row, j * part.columns + column);
      if (auto factors = cheapest_form(part, to.sizes(i, from), from.sizes(j, to)); !factors.empty())
        parts_.push_back({i * part.rows, j * part.columns, std::move(factors)});
    }
}

void FactoredMatrix::multiply_add(const Word* vectors, Word* sums) const {
  thread_local std::array<std::vector<Word>, 2> between;
  for (const auto& [first_row, first_column, factors] : parts_) {
    const Word* operand = vectors + first_column * kLanes;
    for (std::size_t k = 0; k + 1 < factors.size(); ++k) {
      std::vector<Word>& next = between[k % 2];
      next.assign(factors[k].rows() * kLanes, Word{.real = 0});
      factors[k].multiply_add(operand, next.data());
      operand = next.data();
    }
    factors.back().multiply_add(operand, sums + first_row * kLanes);
  }
}

}  // namespace opflow::host
