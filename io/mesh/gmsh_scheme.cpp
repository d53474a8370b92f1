#include <opflow/io/mesh/gmsh_scheme.hpp>

#include <algorithm>
#include <cmath>

#include <opflow/core/mesh/points.hpp>

namespace opflow {
namespace {

using Powers = std::array<double, 3>;

Powers powers_of(const GmshView::Basis& basis, ElementShape shape, int term) {
  Powers powers{};
  for (int axis = 0; axis < std::min(shape.dimension(), basis.exponents.columns); ++axis)
    powers[axis] = basis.exponents(term, axis);
  return powers;
}

double degree_of_term(const Powers& powers, ElementShape shape) {
  const auto [i, j, k] = powers;
  if (shape.is_simplex()) return i + j + k;
  if (shape.is_tensor()) return std::max({i, j, k});
  return shape == ElementShape::prism() ? std::max(i + j, k) : std::max(i, j) + k;
}

/// A monomial, but on a pyramid the first two coordinates count in widths of their layer, and the product is
/// scaled back by the higher of their powers.
double term_at(Point at, const Powers& powers, ElementShape shape) {
  double term = 1;
  if (shape == ElementShape::pyramid()) {
    const double width = 1 - at[2];
    if (width > 0) at = {at[0] / width, at[1] / width, at[2]};
    term = std::pow(width, std::max(powers[0], powers[1]));
  }
  for (int axis = 0; axis < 3; ++axis) term *= std::pow(at[axis], powers[axis]);
  return term;
}

}  // namespace

double degree_of(const GmshView::Basis& basis, ElementShape shape) {
  const auto is_natural = [](double power) { return power >= 0 && power == std::floor(power); };
  if (!std::ranges::all_of(basis.exponents.values, is_natural)) return HUGE_VAL;
  double degree = 0;
  for (int term = 0; term < basis.exponents.rows; ++term)
    degree = std::max(degree, degree_of_term(powers_of(basis, shape, term), shape));
  return degree;
}

Matrix sample(const GmshView::Basis& basis, ElementShape shape, const Matrix& points) {
  using points::operator+;
  using points::operator*;
  Matrix terms(points.rows, basis.exponents.rows);
  for (int i = 0; i < terms.rows; ++i) {
    Point at{};
    for (int k = 0; k < points.columns; ++k) at = at + points(i, k) * gmsh_vertex(shape, k);
    for (int j = 0; j < terms.columns; ++j) terms(i, j) = term_at(at, powers_of(basis, shape, j), shape);
  }
  return terms * transposed(basis.coefficients);
}

}  // namespace opflow
