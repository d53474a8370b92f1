#include <opflow/core/element/kronecker.hpp>

#include <opflow/core/element/grids.hpp>

#include "algebra.hpp"
#include "support/catch.hpp"

using namespace opflow;

namespace {

Matrix noisy_matrix(int rows, int columns, int seed) {
  Matrix matrix(rows, columns);
  matrix.values = noise(rows * columns, seed);
  return matrix;
}

int nonzeros(const Matrix& matrix) {
  return static_cast<int>(std::ssize(matrix.values) - std::ranges::count(matrix.values, 0.0));
}

}  // namespace

TEST_CASE("a Kronecker product has its first factor's indices fastest") {
  const Matrix a = noisy_matrix(2, 3, 1), b = noisy_matrix(4, 2, 2), product = kronecker({a, b});
  REQUIRE(product.rows == 8);
  REQUIRE(product.columns == 6);
  for (int i = 0; i < 8; ++i)
    for (int j = 0; j < 6; ++j) CHECK(product(i, j) == a(i % 2, j % 3) * b(i / 2, j / 3));
}

TEST_CASE("Kronecker factors are found if there are any") {
  const std::vector rows{2, 3, 1}, columns{3, 3, 4};
  Matrix matrix = kronecker({noisy_matrix(2, 3, 1), diagonal_matrix({-7, -7, -7}), noisy_matrix(1, 4, 2)});
  matrix(0, 3) += 1e-16;
  const auto factors = kronecker_factors(matrix, rows, columns);
  REQUIRE(factors);
  CHECK((*factors)[1] == identity_matrix(3));
  CHECK(distance(kronecker(*factors).values, matrix.values) < 1e-15);
  CHECK_FALSE(kronecker_factors(matrix, {3, 2, 1}, columns));
  CHECK_FALSE(kronecker_factors(matrix, {2, 3, 2}, columns));
  for (const double change : {1e-10, std::nan("")})
    for (int entry = 0; entry < std::ssize(matrix.values); entry += 7) {
      Matrix changed = matrix;
      changed.values[entry] += change;
      CHECK_FALSE(kronecker_factors(changed, rows, columns));
    }

  CHECK(kronecker_factors(diagonal_matrix(Vector(6, 5)), {2, 3}, {2, 3}) ==
        std::vector{diagonal_matrix({5, 5}), identity_matrix(3)});
  CHECK(kronecker(kronecker_factors(Matrix(6, 4), {2, 3}, {2, 2}).value()) == Matrix(6, 4));
}

TEST_CASE("every matrix of a tensor element is a Kronecker product, with exact zeros") {
  const ElementShape shape = GENERATE(ElementShape::quadrilateral(), ElementShape::hexahedron());
  const int order = GENERATE(1, 2, 3, 4, 8), d = shape.dimension(), n = order + 1;
  const ReferenceElement& element = reference_element(shape, order, GENERATE(false, true));
  CAPTURE(shape.name(), order, element.collocated);
  const std::vector nodes(d, n);
  for (const Matrix* matrix : {&element.mass, &element.inverse_mass, &element.mass_root}) {
    CHECK(kronecker_factors(*matrix, nodes, nodes));
    CHECK((nonzeros(*matrix) == element.nodes) == element.collocated);
  }
  CHECK(kronecker_factors(element.to_modes, nodes, nodes));
  CHECK(kronecker_factors(element.from_modes, nodes, nodes));

  const auto check_along = [&](int axis, const Matrix& matrix, const std::vector<int>& columns) {
    const std::vector<Matrix> factors = kronecker_factors(matrix, nodes, columns).value();
    for (int k = 0; k < d; ++k) CHECK((factors[k] == identity_matrix(n)) == (k != axis));
    CHECK(kronecker(factors) == matrix);
  };
  const VolumeGrid& grid = volume_grid(element, 2 * order);
  CHECK(kronecker_factors(grid.interpolation, nodes, nodes));
  CHECK(kronecker_factors(grid.projection, nodes, nodes));
  for (int axis = 0; axis < d; ++axis) {
    check_along(axis, element.derivative[axis], nodes);
    check_along(axis, element.weak_derivative[axis], nodes);
    CHECK(kronecker_factors(grid.derivative[axis], nodes, nodes));
    CHECK(kronecker_factors(grid.weak_derivative[axis], nodes, nodes));
    std::vector on_face = nodes;
    on_face[axis] = 1;
    for (const int side : {0, 1}) {
      const Matrix& lift = element.lift[2 * axis + side];
      check_along(axis, lift, on_face);
      CHECK(nonzeros(lift) == (element.collocated ? element.nodes_per_face : element.nodes));
      for (const int node : element.face_nodes[2 * axis + side])
        CHECK(shape.coordinates(element.points, node)[axis] == Approx(side));
      // One over the end weight of Lobatto's rule, or the constant of the trace inequality.
      CHECK(std::ranges::max(lift.values) == Approx(element.collocated ? order * n : n * n));
    }
  }
}
