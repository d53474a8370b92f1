// What must hold of any shape.
#include <bitset>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include <opflow/core/element/grids.hpp>
#include <opflow/core/element/lattice.hpp>

#include "algebra.hpp"
#include "support/catch.hpp"

using namespace opflow;

namespace {

ElementShape each_shape() {
  const int dimension = GENERATE(1, 2, 3);
  return GENERATE_COPY(from_range(ElementShape::all(dimension)));
}

/// Of the steps from the first point to the others, filled up with unit vectors.
double determinant(const std::vector<ReferenceCoordinates>& points) {
  std::array<ReferenceCoordinates, 3> m{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  for (std::size_t k = 1; k < points.size(); ++k)
    for (int axis = 0; axis < 3; ++axis) m[k - 1][axis] = points[k][axis] - points[0][axis];
  double sum = 0;
  for (int k = 0; k < 3; ++k)
    sum += m[0][k] * (m[1][(k + 1) % 3] * m[2][(k + 2) % 3] - m[1][(k + 2) % 3] * m[2][(k + 1) % 3]);
  return sum;
}

/// The Jacobian of the affine map that takes vertex k to `image(k)`.
double jacobian(ElementShape shape, const auto& image) {
  std::vector<ReferenceCoordinates> frame{image(0)};
  for (int axis = 0; axis < shape.dimension(); ++axis) frame.push_back(image(shape.axis_end(axis)));
  return determinant(frame);
}

}  // namespace

TEST_CASE("vertex functions are the basis of order 1, and give the tables of points") {
  const ElementShape shape = each_shape();
  CHECK(ElementShape::with(shape.dimension(), shape.vertices()) == shape);
  CHECK_FALSE(ElementShape::with(shape.dimension(), 7));
  for (int k = 0; k < shape.vertices(); ++k)
    for (int j = 0; j < shape.vertices(); ++j) CHECK(shape.vertex_functions(shape.vertex(k))[j] == (j == k));
  CHECK(lattice(shape, 1).points == identity_matrix(shape.vertices()));
  const Matrix& points = quadrature(shape, 4).points;
  const Matrix basis = lattice_interpolation(shape, 1, points);
  for (int i = 0; i < points.rows; ++i) {
    const ReferenceCoordinates at = shape.coordinates(points, i);
    CHECK(shape.least_depth(at) > 0);
    for (int k = 0; k < shape.vertices(); ++k) {
      CHECK(std::abs(shape.point(at)(0, k) - points(i, k)) < 1e-15);
      CHECK(std::abs(basis(i, k) - points(i, k)) < 1e-15);
    }
  }
}

TEST_CASE("a face has depth 0, the farthest vertex depth 1, and a face goes round as its sense says") {
  const ElementShape shape = each_shape();
  for (int face = 0; face < shape.faces(); ++face) {
    CAPTURE(shape.name(), face);
    std::map<double, std::set<int>> by_depth;
    for (int k = 0; k < shape.vertices(); ++k) by_depth[shape.depth(face, shape.vertex(k))].insert(k);
    std::set<int> own;
    for (int k = 0; k < shape.face(face).vertices(); ++k) own.insert(shape.face_vertex(face, k));
    CHECK(by_depth.begin()->first == 0);
    CHECK(by_depth.begin()->second == own);
    CHECK(by_depth.rbegin()->first == 1);

    std::vector frame{shape.vertex(*by_depth[1].begin())};
    for (int k = 0; k < shape.dimension(); ++k) frame.push_back(shape.vertex(shape.face_vertex(face, k)));
    CHECK(determinant(frame) * shape.face_sense(face) > 0);

    ReferenceCoordinates beyond{};
    for (int axis = 0; axis < 3; ++axis) beyond[axis] = 1.25 * frame[1][axis] - 0.25 * frame[0][axis];
    CHECK(shape.least_depth(beyond) == -0.25);
  }
}

TEST_CASE("heights and depths obey the divergence theorem") {
  const ElementShape shape = each_shape();
  const FaceGrid& grid = face_grid(reference_element(shape, 1), 1);
  const int count = grid.per_face;
  for (int i = 0; i < shape.dimension(); ++i)
    for (int j = 0; j < shape.dimension(); ++j) {
      ReferenceCoordinates step{};
      step[j] = 1;
      double flux = 0;  // of coordinate i along axis j, over the measure
      for (int row = 0; row < grid.points.rows; ++row)
        flux -= shape.height_ratio(row / count) * shape.depth(row / count, step, 0) *
                grid.by_face[row / count].weights[row % count] * shape.coordinates(grid.points, row)[i];
      CHECK(std::abs(flux - (i == j)) < 1e-15);
    }
}

TEST_CASE("symmetries keep the measure, and permute the lattice and the nodes") {
  const ElementShape shape = each_shape();
  const std::vector<Symmetry>& all = shape.symmetries();
  const std::map<std::string_view, std::size_t> sizes{
      {"segment", 2},     {"triangle", 6}, {"quadrilateral", 8}, {"tetrahedron", 24},
      {"hexahedron", 48}, {"prism", 12},   {"pyramid", 8}};
  CHECK(all.size() == sizes.at(shape.name()));
  CHECK(shape.mirror().sign == -1);
  CHECK(shape.mirror().inverse == shape.mirror().number);
  for (const Matrix& points : {lattice(shape, 4).points, reference_element(shape, 4).points}) {
    const auto images = find_images(shape, points, points);
    CHECK(std::set(images.begin(), images.end()).size() == all.size());
    for (const Symmetry& symmetry : all) {
      CHECK(jacobian(shape, [&](int k) { return shape.vertex(symmetry.vertices[k]); }) == symmetry.sign);
      CHECK(shape.find_symmetry([&](int k, int image) { return symmetry.vertices[k] == image; }) ==
            &symmetry);
      for (int i = 0; i < points.rows; ++i) {
        REQUIRE(images[0][i] == i);
        REQUIRE(images[symmetry.inverse].at(images[symmetry.number][i]) == i);
      }
    }
  }
  CHECK_FALSE(shape.find_symmetry([](int, int image) { return image == 0; }));
  CHECK(std::ranges::min(find_images(shape, lattice(shape, 3).points, lattice(shape, 2).points)[0]) == -1);
}

TEST_CASE("the elements of a cell fill it, and meet each other and the next cell's face to face") {
  const ElementShape shape = each_shape();
  if (shape == ElementShape::pyramid()) return;
  double measure = 0;
  std::map<std::set<int>, int> faces;
  for (const VertexMap& element : shape.cell_division()) {
    measure += shape.measure() * std::abs(jacobian(shape, [&](int k) {
                 const std::bitset<3> bits(element[k]);
                 return ReferenceCoordinates{1.0 * bits[0], 1.0 * bits[1], 1.0 * bits[2]};
               }));
    for (int face = 0; face < shape.faces(); ++face) {
      int upper = 7;  // A face on an upper side stands for its translate on the lower one.
      for (int k = 0; k < shape.face(face).vertices(); ++k) upper &= element[shape.face_vertex(face, k)];
      std::set<int> corners;
      for (int k = 0; k < shape.face(face).vertices(); ++k)
        corners.insert(element[shape.face_vertex(face, k)] & ~upper);
      ++faces[corners];
    }
  }
  CHECK(measure == Approx(1));
  for (const auto& [corners, count] : faces) CHECK(count == 2);
}

TEST_CASE("the height ratio gives the constant of the trace inequality") {
  const ElementShape shape = ElementShape::simplex(GENERATE(1, 2, 3));
  const ReferenceElement& element = reference_element(shape, GENERATE(1, 2, 3));
  // The largest ratio of mean squares is the largest eigenvalue of the lift, taken on the face's own nodes.
  std::vector<double> v(element.nodes_per_face, 1);
  double ratio = 0;
  for (int step = 0; step < 100; ++step) {
    std::vector<double> image;
    for (const int node : element.face_nodes[0])
      image.push_back(std::inner_product(v.begin(), v.end(), &element.lift[0].values[node * v.size()], 0.0));
    ratio = std::sqrt(std::inner_product(image.begin(), image.end(), image.begin(), 0.0));
    std::ranges::transform(image, v.begin(), [&](double entry) { return entry / ratio; });
  }
  // The penalty relies on the second. The first is one over the limiter's share of a face at twice the order.
  const int order = element.order;
  CHECK(ratio == Approx((order + 1) * (order + shape.height_ratio(0)) / shape.height_ratio(0)));
  CHECK(ratio <= (order + 1) * (order + 1) * (1 + 1e-12));
}

TEST_CASE("the least height ratio gives a share of the mean that every face can have") {
  const ElementShape shape = each_shape();
  const int order = GENERATE(range(1, 9)), half = order / 2;
  const double ratio = shape.least_height_ratio(), share = ratio / ((half + 1) * (order - half + ratio));
  // Means of the squares of functions of half the order. At an odd order they take a vertex function along.
  const auto mean_squares = [&](const Matrix& points, std::vector<double> weights, int vertex) {
    for (int i = 0; i < points.rows && order % 2 == 1; ++i) weights[i] *= points(i, vertex);
    const Matrix values = lattice_interpolation(shape, half, points);
    return transposed(values) * scale_rows(weights, values);
  };
  double largest = 0;  // of the mean over a face, over that of the element
  for (int face = 0; face < shape.faces(); ++face) {
    const Quadrature &inside = quadrature(shape, order), &rule = quadrature(shape.face(face), order);
    const int vertex = shape.face_vertex(face, 0);
    const Matrix quotient =
        solve_positive(mean_squares(inside.points, inside.weights, vertex),
                       mean_squares(points_on_face(shape, face, rule.points), rule.weights, vertex));
    Vector v = noise(quotient.rows);
    for (int step = 0; step < 300; ++step) {
      const double size = std::sqrt(dot(v, v));
      for (double& entry : v) entry /= size;
      v = quotient * v;
    }
    largest = std::max(largest, std::sqrt(dot(v, v)));
  }
  CAPTURE(shape.name(), order);
  CHECK(largest * share < 1 + 1e-6);
  CHECK(largest * share > (shape == ElementShape::pyramid() ? 0.7 : 0.99));
}
