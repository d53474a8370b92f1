// The matrices of quadrilaterals, hexahedra, prisms and pyramids, against calculus.
#include <cmath>

#include <opflow/core/element/grids.hpp>
#include <opflow/core/element/lattice.hpp>

#include "algebra.hpp"
#include "support/catch.hpp"

using namespace opflow;

namespace {

constexpr ElementShape kQuadrilateral = ElementShape::quadrilateral(),
                       kHexahedron = ElementShape::hexahedron(), kPrism = ElementShape::prism(),
                       kPyramid = ElementShape::pyramid();

ElementShape each_other_shape() { return GENERATE(values({kQuadrilateral, kHexahedron, kPrism, kPyramid})); }

const ReferenceElement& each_element() {
  const ElementShape shape = each_other_shape();
  const int collocated = GENERATE_COPY(range(0, shape.is_tensor() ? 2 : 1));
  return reference_element(shape, GENERATE(range(1, 9)), collocated);
}

/// x^i y^j z^k, but on a pyramid (x/s)^i (y/s)^j s^k with s = 1 - z.
struct Term {
  ElementShape shape;
  int i, j, k;

  Term squared() const { return {shape, 2 * i, 2 * j, 2 * k}; }

  double mean() const {
    if (shape == kPyramid) return 3.0 / ((i + 1) * (j + 1) * (k + 3));
    if (shape == kPrism)
      return 2 * std::tgamma(i + 1) * std::tgamma(j + 1) / std::tgamma(i + j + 3) / (k + 1);
    return 1.0 / ((i + 1) * (j + 1) * (k + 1));
  }

  /// Its values, or its derivative along an axis.
  Vector at(const Matrix& points, int axis = -1) const {
    const std::array powers{i, j, shape == kPyramid ? k - i - j : k};
    Vector values(points.rows, 1);
    for (int row = 0; row < points.rows; ++row) {
      ReferenceCoordinates x = shape.coordinates(points, row);
      if (shape == kPyramid) x[2] = 1 - x[2];
      for (int n = 0; n < 3; ++n) {
        const int power = powers[n] - (n == axis);
        values[row] *= n == axis ? powers[n] * (shape == kPyramid && n == 2 ? -1 : 1) : 1;
        if (values[row] != 0) values[row] *= std::pow(x[n], power);
      }
    }
    return values;
  }
};

/// The terms with the least, a middle and the highest powers, of those that have this degree. With
/// `in_space`, only those that an element of that order holds.
std::vector<Term> sample_terms(ElementShape shape, int degree, bool in_space = true) {
  std::vector<Term> terms;
  for (const int i : {0, degree / 2, degree})
    for (const int j : {0, degree - degree / 2, degree})
      for (const int k : {0, degree}) {
        if (shape == kQuadrilateral && k > 0) continue;
        if (shape == kPrism && i + j > degree) continue;
        terms.push_back({shape, i, j, shape == kPyramid && in_space ? std::max({i, j, k}) : k});
      }
  return terms;
}

Vector on_face(const ReferenceElement& element, int face, const Vector& u) {
  return gather(u, element.face_nodes[face]);
}

/// The outward normal times the face's measure, over the element's.
double scaled_normal(ElementShape shape, int face, int axis) {
  ReferenceCoordinates step{};
  step[axis] = 1;
  return -shape.height_ratio(face) * shape.depth(face, step, 0);
}

Vector product(Vector a, const Vector& b) {
  std::ranges::transform(a, b, a.begin(), std::multiplies());
  return a;
}

}  // namespace

TEST_CASE("the rules of the other shapes are exact to their degree") {
  const ElementShape shape = each_other_shape();
  const int degree = GENERATE(0, 1, 2, 5, 8, 17, 24);
  const Quadrature& rule = quadrature(shape, degree);
  CHECK(std::ranges::min(rule.weights) > 0);
  for (const Term& term : sample_terms(shape, exact_degree(shape, degree), false)) {
    CAPTURE(shape.name(), degree, term.i, term.j, term.k);
    CHECK(std::abs(dot(rule.weights, term.at(rule.points)) / term.mean() - 1) < 1e-13);
  }
}

TEST_CASE("the volume matrices of the other shapes are exact on their spaces") {
  const ReferenceElement& element = each_element();
  const ElementShape shape = element.shape;
  const Matrix& points = quadrature(shape, 3).points;
  const Matrix interpolation = element.interpolation(points);
  for (const Term& term : sample_terms(shape, element.order)) {
    CAPTURE(shape.name(), element.order, element.collocated, term.i, term.j, term.k);
    const Vector u = term.at(element.points), root = element.mass_root * u, modes = element.to_modes * u;
    const double squares = dot(u, element.mass * u);
    CHECK(std::abs(dot(element.weights, u) / term.mean() - 1) < 1e-13);
    // Lobatto's rule is exact only below twice the order.
    if (!element.collocated || std::max({term.i, term.j, term.k}) < element.order)
      CHECK(std::abs(squares / term.squared().mean() - 1) < 1e-13);
    CHECK(std::abs(dot(root, root) / squares - 1) < 1e-13);
    CHECK(std::abs(dot(modes, modes) / term.squared().mean() - 1) < 1e-13);
    CHECK(distance(element.from_modes * modes, u) < 1e-14);
    CHECK(distance(element.inverse_mass * (element.mass * u), u) < 1e-13);
    CHECK(distance(interpolation * u, term.at(points)) < 1e-15);

    const int degree =
        shape == kPrism ? std::max(term.i + term.j, term.k) : std::max({term.i, term.j, term.k});
    int highest = 0;
    for (int mode = 0; mode < element.nodes; ++mode)
      if (std::abs(modes[mode]) > 1e-15) highest = std::max(highest, element.mode_degrees[mode]);
    CHECK(highest == degree);

    // Of a pyramid's functions, only the polynomials keep their derivatives in the space.
    for (int axis = 0; axis < element.dimension && (shape != kPyramid || term.i + term.j <= term.k); ++axis)
      CHECK(distance(element.derivative[axis] * u, term.at(element.points, axis)) < 1e-12);
  }
}

TEST_CASE("a grid has the true derivatives, and its projection undoes its interpolation") {
  const ReferenceElement& element = each_element();
  const VolumeGrid& grid = volume_grid(element, 2 * element.order);
  for (const Term& term : sample_terms(element.shape, element.order)) {
    CAPTURE(element.shape.name(), element.order, element.collocated, term.i, term.j, term.k);
    const Vector u = term.at(element.points), values = term.at(grid.rule.points);
    CHECK(distance(grid.interpolation * u, values) < 1e-15);
    CHECK(distance(grid.projection * values, u) < 1e-12);
    for (int axis = 0; axis < element.dimension; ++axis) {
      const Vector slopes = term.at(grid.rule.points, axis);
      CHECK(distance(grid.derivative[axis] * u, slopes) < 1e-13);
      CHECK(distance(element.derivative[axis] * u, grid.projection * slopes) < 1e-11);
      CHECK(distance(grid.weak_derivative[axis] * values, element.weak_derivative[axis] * u) < 1e-10);
    }
  }
}

TEST_CASE("on the other shapes, derivative, weak derivative and lift integrate by parts") {
  const ReferenceElement& element = each_element();
  const Vector u = noise(element.nodes);
  for (int axis = 0; axis < element.dimension; ++axis) {
    CAPTURE(element.shape.name(), element.order, element.collocated, axis);
    Vector sum = element.weak_derivative[axis] * u;
    for (double& entry : sum) entry = -entry;
    for (int face = 0; face < element.faces; ++face) {
      const Vector lifted = element.lift[face] * on_face(element, face, u);
      for (int i = 0; i < element.nodes; ++i) sum[i] += scaled_normal(element.shape, face, axis) * lifted[i];
    }
    CHECK(distance(element.derivative[axis] * u, sum) < 1e-12);
  }
}

TEST_CASE("a face's matrices agree with its grid, and ignore the padding") {
  const ReferenceElement& element = each_element();
  const FaceGrid& grid = face_grid(element, 2 * element.order);
  const Term term = sample_terms(element.shape, element.order).back();
  const Vector u = term.at(element.points), on_grid = term.at(grid.points);
  for (int face = 0; face < element.faces; ++face) {
    CAPTURE(element.shape.name(), element.order, element.collocated, face);
    const ReferenceFace& own = element.by_face[face];
    const FaceGrid::Face& side = grid.by_face[face];
    REQUIRE(own.points.rows == element.shape.face(face).nodes(element.order));
    CHECK(std::ranges::is_sorted(element.face_nodes[face]));
    Vector trace = on_face(element, face, u);
    std::fill(trace.begin() + own.points.rows, trace.end(), 1e30);
    Vector values(on_grid.begin() + face * grid.per_face, on_grid.begin() + (face + 1) * grid.per_face);
    CHECK(distance(side.interpolation * trace, values) < 1e-15);

    std::fill(values.begin() + side.rule.points.rows, values.end(), 1e30);
    CHECK(std::abs(dot(own.weights, trace) - dot(side.weights, values)) < 1e-15);
    const Vector root = own.mass_root * trace;
    const double squares = element.collocated ? dot(own.weights, product(trace, trace))
                                              : dot(side.weights, product(values, values));
    CHECK(std::abs(dot(root, root) - squares) < 1e-15);

    Vector only_here(grid.points.rows);
    std::ranges::copy(values, only_here.begin() + face * grid.per_face);
    const Vector lifted = element.lift[face] * trace;
    CHECK(distance(grid.lift * only_here, lifted) < 1e-12);
    CHECK(std::abs(dot(u, element.mass * lifted) - squares) < 1e-14);
  }
}

TEST_CASE("values on the other shapes' lattices give a function and its derivatives anywhere") {
  const ElementShape shape = each_other_shape();
  const int order = GENERATE(0, 1, 2, 5);
  const Matrix &nodes = lattice(shape, order).points, &points = quadrature(shape, 4).points;
  REQUIRE(nodes.rows == shape.nodes(order));
  const Matrix interpolation = lattice_interpolation(shape, order, points);
  const std::vector<Matrix> derivatives = lattice_derivatives(shape, order, points);
  for (const Term& term : sample_terms(shape, order)) {
    CAPTURE(shape.name(), order, term.i, term.j, term.k);
    CHECK(distance(interpolation * term.at(nodes), term.at(points)) < 1e-14);
    for (int axis = 0; axis < shape.dimension(); ++axis)
      CHECK(distance(derivatives[axis] * term.at(nodes), term.at(points, axis)) < 1e-14);
  }
}

TEST_CASE("lattices and nodes of the other shapes go by rising x, then y, then z") {
  const ElementShape shape = GENERATE(values({kQuadrilateral, kHexahedron, kPyramid}));
  const auto rises = [&](const Matrix& points) {
    std::vector<ReferenceCoordinates> reversed;
    for (int row = 0; row < points.rows; ++row) {
      ReferenceCoordinates& at = reversed.emplace_back(shape.coordinates(points, row));
      std::ranges::reverse(at);
      for (double& x : at) x = std::round(1e9 * x);
    }
    return std::ranges::is_sorted(reversed);
  };
  CHECK(rises(lattice(shape, 2).points));
  CHECK(rises(lattice(shape, 5).points));
  CHECK(rises(reference_element(shape, 1).points));
  CHECK(rises(reference_element(shape, shape.is_tensor() ? 5 : 2).points));
}

TEST_CASE("the stated degrees integrate the Jacobian and the metric of a curved element, and no lower do") {
  const ElementShape shape = each_other_shape();
  const int order = GENERATE(1, 2, 3), d = shape.dimension();
  CAPTURE(shape.name(), order);
  // Both integrands have random factors of this degree beside the geometry.
  const int other = GENERATE(1, 2);
  const auto integrals = [&](int degree) {
    const Quadrature& rule = quadrature(shape, degree);
    const std::vector<Matrix> slopes = lattice_derivatives(shape, order, rule.points);
    std::array<std::array<Vector, 3>, 3> tangents;  // [reference axis][axis]
    for (int k = 0; k < 3; ++k)
      for (int axis = 0; axis < 3; ++axis)
        tangents[k][axis] = k < d && axis < d ? slopes[k] * noise(shape.nodes(order), 1 + axis)
                                              : Vector(rule.points.rows, k == axis);
    const Vector u = noise(shape.nodes(other), 4),
                 values = lattice_interpolation(shape, other, rule.points) * u;
    const std::vector<Matrix> of_other = lattice_derivatives(shape, other, rule.points);
    std::array<double, 2> sums{};
    for (int k = 0; k < d; ++k) {
      const auto &a = tangents[(k + 1) % 3], &b = tangents[(k + 2) % 3];
      const Vector slope = of_other[k] * u;
      for (int i = 0; i < rule.points.rows; ++i) {
        const double cofactor = rule.weights[i] * (a[1][i] * b[2][i] - a[2][i] * b[1][i]);
        sums[0] += cofactor * tangents[k][0][i] * values[i];
        sums[1] += cofactor * slope[i];
      }
    }
    return sums;
  };
  const auto [mass, stiffness] = integrals(15);
  CHECK(integrals(other + shape.jacobian_degree(order))[0] == Approx(mass).epsilon(1e-12));
  CHECK(integrals(other + shape.metric_degree(order) - 1)[1] ==
        Approx(stiffness).epsilon(1e-12).margin(1e-14));
  if (const int degree = other + shape.jacobian_degree(order); degree % 2 == 0)
    CHECK(integrals(degree - 1)[0] != Approx(mass).epsilon(1e-9));
}

TEST_CASE("a pyramid's nodes interpolate about as well as a tetrahedron's") {
  const int order = GENERATE(range(1, 9));
  const auto lebesgue_constant = [&](ElementShape shape) {
    // By symmetry, a part of either shape has the largest value.
    const Matrix& all = quadrature(shape, 40).points;
    Matrix some(0, all.columns);
    for (int row = 0; row < all.rows; ++row) {
      const double* point = &all.values[row * all.columns];
      if (point[0] < point[1] || point[1] < point[shape.axis_end(1)]) continue;
      some.values.insert(some.values.end(), point, point + all.columns);
      ++some.rows;
    }
    Matrix values = reference_element(shape, order).interpolation(some);
    for (double& value : values.values) value = std::abs(value);
    return std::ranges::max(values * Vector(values.columns, 1));
  };
  const double pyramid = lebesgue_constant(kPyramid),
               tetrahedron = lebesgue_constant(ElementShape::simplex(3));
  CAPTURE(order);
  CHECK(pyramid < 1.1 * tetrahedron);
}
