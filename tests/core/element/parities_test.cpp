#include <opflow/core/element/parities.hpp>

#include <functional>

#include <opflow/core/element/reference_element.hpp>

#include "algebra.hpp"
#include "support/catch.hpp"

using namespace opflow;

namespace {

Vector with_butterflies(Vector values, const ParityBasis& basis) {
  for (const std::vector<int>& orbit : basis.orbits) {
    Vector own = gather(values, orbit);
    butterfly(own, std::plus(), std::minus());
    for (std::size_t i = 0; i < orbit.size(); ++i) values[orbit[i]] = own[i];
  }
  return values;
}

}  // namespace

TEST_CASE("any matrix does the same between butterflies, and is the sum of its parity parts") {
  const ElementShape shape = GENERATE(from_range(ElementShape::all(3)), from_range(ElementShape::all(2)));
  const ReferenceElement &from = reference_element(shape, 2), &to = reference_element(shape, 3);
  CAPTURE(shape.name());
  const ParityBasis columns = parity_basis(shape, from.points), rows = parity_basis(shape, to.points);
  Matrix matrix(to.nodes, from.nodes);
  matrix.values = noise(to.nodes * from.nodes);
  const Vector x = noise(from.nodes, 1);

  const Vector mixed = between_butterflies(matrix, rows, columns) * with_butterflies(x, columns);
  CHECK(distance(with_butterflies(mixed, rows), matrix * x) < 1e-14);
  Vector sum(matrix.values.size());
  for (const Matrix& part : parity_parts(matrix, rows, columns))
    std::ranges::transform(sum, part.values, sum.begin(), std::plus());
  CHECK(distance(sum, matrix.values) < 1e-15);
}

TEST_CASE("on a tetrahedron, the mass matrix keeps parities, and a derivative changes them in two ways") {
  // Its half turns are those of the cube around it, and its edges are diagonals of the cube's faces.
  const ElementShape shape = ElementShape::simplex(3);
  const ReferenceElement& element = reference_element(shape, GENERATE(range(1, 9)));
  CAPTURE(element.order);
  const ParityBasis basis = parity_basis(shape, element.points);
  CHECK(parity_parts(element.mass, basis, basis).size() == 1);

  std::vector<Matrix> parts;
  for (const Matrix& derivative : element.derivative)
    std::ranges::copy(parity_parts(derivative, basis, basis), std::back_inserter(parts));
  REQUIRE(parts.size() == 6);
  for (const Matrix& part : parts) {
    const auto is_same_axis = [&](const Matrix& other) {
      return std::abs(multiple_of(other, part).value_or(0)) == 1;
    };
    CHECK(std::ranges::count_if(parts, is_same_axis) == 2);
  }
}

TEST_CASE("points without an image keep their values") {
  Matrix points(3, 2);
  points.values = {0.2, 0.8, 0.3, 0.7, 0.8, 0.2};
  CHECK(with_butterflies({1, 10, 100}, parity_basis(ElementShape::simplex(1), points)) ==
        Vector{101, 10, -99});
}
