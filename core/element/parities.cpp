#include <opflow/core/element/parities.hpp>

#include <bit>
#include <cmath>
#include <functional>
#include <numeric>

#include <opflow/core/element/lattice.hpp>

namespace opflow {
namespace {

constexpr int kMostSymmetries = 2, kParities = 1 << kMostSymmetries;
/// Of a matrix's largest entry.
constexpr double kRounding = 1e-13;

/// Those that move the most vertices come first, since their orbits are the fullest.
std::vector<VertexMap> commuting_involutions(ElementShape shape) {
  const auto count_vertices = [&](const auto& holds) {
    int count = 0;
    for (int k = 0; k < shape.vertices(); ++k) count += holds(k);
    return count;
  };
  std::vector<VertexMap> involutions, chosen;
  for (const Symmetry& symmetry : shape.symmetries())
    if (symmetry.number != 0 && symmetry.inverse == symmetry.number) involutions.push_back(symmetry.vertices);
  std::ranges::stable_sort(
      involutions, {}, [&](const VertexMap& a) { return count_vertices([&](int k) { return a[k] == k; }); });
  for (const VertexMap& a : involutions) {
    const auto commutes = [&](const VertexMap& b) {
      return count_vertices([&](int k) { return a[b[k]] != b[a[k]]; }) == 0;
    };
    if (chosen.size() < kMostSymmetries && std::ranges::all_of(chosen, commutes)) chosen.push_back(a);
  }
  return chosen;
}

/// A butterfly on each column, or else its inverse.
Matrix mix_rows(Matrix matrix, const ParityBasis& basis, bool inverse) {
  std::vector<double> values;
  for (const std::vector<int>& orbit : basis.orbits)
    for (int column = 0; column < matrix.columns; ++column) {
      values.clear();
      for (const int row : orbit) values.push_back(matrix(row, column));
      butterfly(values, std::plus(), std::minus());
      const double scale = inverse ? 1.0 / static_cast<double>(orbit.size()) : 1;
      for (std::size_t i = 0; i < orbit.size(); ++i) matrix(orbit[i], column) = scale * values[i];
    }
  return matrix;
}

Matrix mix(const Matrix& matrix, const ParityBasis& rows, const ParityBasis& columns, bool inverse) {
  return mix_rows(transposed(mix_rows(transposed(matrix), columns, inverse)), rows, inverse);
}

double largest_entry(const Matrix& matrix) {
  double largest = 0;
  for (const double entry : matrix.values) largest = std::max(largest, std::abs(entry));
  return largest;
}

/// Like parity_parts(), but between butterflies.
std::vector<Matrix> blocks_of(const Matrix& matrix, const ParityBasis& rows, const ParityBasis& columns) {
  const Matrix mixed = mix(matrix, rows, columns, true);
  std::vector<Matrix> blocks(kParities, Matrix(matrix.rows, matrix.columns));
  for (int row = 0; row < matrix.rows; ++row)
    for (int column = 0; column < matrix.columns; ++column)
      blocks[rows.parities[row] ^ columns.parities[column]](row, column) = mixed(row, column);
  const double rounding = kRounding * largest_entry(mixed);
  std::erase_if(blocks, [&](const Matrix& block) { return largest_entry(block) <= rounding; });
  return blocks;
}

}  // namespace

ParityBasis parity_basis(ElementShape shape, const Matrix& points) {
  std::vector<std::vector<int>> images;
  for (const VertexMap& symmetry : commuting_involutions(shape))
    images.push_back(find_points(points, symmetry, points));

  ParityBasis basis{.parities = std::vector(points.rows, 0)};
  std::vector<bool> is_taken(points.rows);
  for (int first = 0; first < points.rows; ++first) {
    if (is_taken[first]) continue;
    std::vector<int>& orbit = basis.orbits.emplace_back(1, first);
    is_taken[first] = true;
    for (const std::vector<int>& image : images) {
      if (std::ranges::any_of(orbit, [&](int point) { return image[point] < 0 || is_taken[image[point]]; }))
        continue;
      for (const int point : std::vector(orbit)) is_taken[orbit.emplace_back(image[point])] = true;
    }
    // A symmetry flips some bits of each position in the orbit: those of the first point's image.
    for (std::size_t k = 0; k < images.size(); ++k) {
      const std::size_t flipped = std::ranges::find(orbit, images[k][first]) - orbit.begin();
      for (std::size_t i = 0; i < orbit.size(); ++i)
        basis.parities[orbit[i]] |= std::popcount(i & flipped) % 2 << k;
    }
  }
  return basis;
}

Matrix between_butterflies(const Matrix& matrix, const ParityBasis& rows, const ParityBasis& columns) {
  Matrix sum(matrix.rows, matrix.columns);
  for (const Matrix& block : blocks_of(matrix, rows, columns))
    std::ranges::transform(sum.values, block.values, sum.values.begin(), std::plus());
  return sum;
}

std::vector<Matrix> parity_parts(const Matrix& matrix, const ParityBasis& rows, const ParityBasis& columns) {
  std::vector<Matrix> parts = blocks_of(matrix, rows, columns);
  for (Matrix& part : parts) part = mix(part, rows, columns, false);
  return parts;
}

std::optional<double> multiple_of(const Matrix& matrix, const Matrix& unit) {
  if (matrix.rows != unit.rows || matrix.columns != unit.columns) return std::nullopt;
  const auto dot_unit = [&](const Matrix& a) {
    return std::inner_product(a.values.begin(), a.values.end(), unit.values.begin(), 0.0);
  };
  double factor = dot_unit(matrix) / dot_unit(unit);
  // A factor of exactly 1 or -1 costs no multiplication.
  if (std::abs(factor - std::round(factor)) < kRounding) factor = std::round(factor);
  const Matrix multiple = scale_rows(std::vector(unit.rows, factor), unit);
  return nearly_equal(matrix, multiple, kRounding * largest_entry(matrix)) ? std::optional(factor)
                                                                           : std::nullopt;
}

}  // namespace opflow
