#include <climits>
#include <cmath>

#include <opflow/core/mesh/geometry.hpp>
#include <opflow/core/mesh/points.hpp>

#include "support/catch.hpp"
#include "support/links.hpp"

using namespace opflow;
using namespace opflow::points;

namespace {

Bounds bounds_of(const Mesh& mesh, std::int64_t first, std::int64_t count) {
  Bounds bounds;
  for (std::int64_t element = first; element < first + count; ++element)
    for (int k = 0; k <= mesh.dimension(); ++k) bounds.include(mesh.vertex(element, k));
  return bounds;
}

}  // namespace

TEST_CASE("a box's sides are named, also when they are glued") {
  const Box box{
      .cells = {2, 3, 4}, .lower = {-1, 0, 1}, .upper = {1, 3, 6}, .periodic = {false, true, false}};
  const Mesh mesh = box_mesh(box);
  CHECK(mesh.element_count() == 144);
  CHECK(std::abs(mesh.measure() - 30) < 1e-13);
  CHECK(mesh.periodic_pairs() == 16);
  REQUIRE(mesh.boundaries().size() == 6);
  for (int side = 0; side < 6; ++side) {
    const int axis = side / 2;
    const bool upper = side % 2 == 1;
    const Group& group = mesh.boundaries()[side];
    CHECK(group.name == "xyz"[axis] + std::string(upper ? "max" : "min"));
    CHECK(std::ssize(group.members) == 48 / box.cells[axis]);
    for (const std::int64_t face : group.members) {
      CHECK(element_geometry(mesh, face / 4).normals[face % 4][axis] == (upper ? 1 : -1));
      CHECK(mesh.vertex(face / 4, (face + 1) % 4)[axis] == (upper ? box.upper : box.lower)[axis]);
      CHECK(mesh.is_boundary(face) == (axis != 1));
    }
  }
}

TEST_CASE("one flag makes every axis periodic") {
  CHECK(box_mesh({.cells = {1, 1, 1}, .periodic = {true}}).periodic_pairs() == 6);
  CHECK(box_mesh({.cells = {1, 1, 1}, .periodic = {false}}).periodic_pairs() == 0);
}

TEST_CASE("a cell's simplices surround its lower-to-upper diagonal") {
  const int dimension = GENERATE(2, 3);
  const Mesh mesh = box_mesh({.cells = std::vector(dimension, 1)});
  for (std::int64_t element = 0; element < mesh.element_count(); ++element) {
    int ends = 0;
    for (int k = 0; k <= dimension; ++k) {
      const Point vertex = mesh.vertex(element, k);
      ends += dot(vertex, vertex) == 0 || dot(vertex, vertex) == dimension ? 1 : 0;
    }
    CHECK(ends == 2);
  }
}

TEST_CASE("consecutive elements fill whole cells and blocks of cells, however stretched") {
  const Mesh mesh = box_mesh({.cells = {6, 4, 10}, .upper = {6, 400, 10}});
  for (std::int64_t first = 0; first < mesh.element_count(); first += 6)
    CHECK(length(bounds_of(mesh, first, 6).extent() - Point{1, 100, 1}) < 1e-12);
  for (std::int64_t first = 0; first < mesh.element_count(); first += 48)
    CHECK(length(bounds_of(mesh, first, 48).extent() - Point{2, 200, 2}) < 1e-12);
}

TEST_CASE("each cell of a cube is followed by one beside it") {
  const int dimension = GENERATE(1, 2, 3);
  const Mesh mesh = box_mesh({.cells = std::vector(dimension, 8)});
  const std::int64_t each = mesh.element_count() >> (3 * dimension);
  for (std::int64_t first = each; first < mesh.element_count(); first += each)
    CHECK(length(bounds_of(mesh, first, 1).lower - bounds_of(mesh, first - 1, 1).lower) == 0.125);
}

TEST_CASE("a wrong box is refused") {
  CHECK_THROWS_WITH(box_mesh({}), says("'cells' has 0 entries"));
  CHECK_THROWS_WITH(box_mesh({.cells = {1, 1, 1, 1}}), says("'cells' has 4 entries"));
  CHECK_THROWS_WITH(box_mesh({.cells = {2, 0}}), says("0 cells along y"));
  CHECK_THROWS_WITH(box_mesh({.cells = {2, 2}, .lower = {0}}), says("'lower' has 1 entries"));
  CHECK_THROWS_WITH(box_mesh({.cells = {2, 2, 2}, .periodic = {true, false}}), says("'periodic' has 2"));
  CHECK_THROWS_WITH(box_mesh({.cells = {2}, .lower = {3}}), says("x runs from 3 to 1"));
  CHECK_THROWS_WITH(box_mesh({.cells = {2}, .upper = {NAN}}), says("finite"));
  CHECK_THROWS_WITH(box_mesh({.cells = {65536, 65536}}), says("too many"));
  CHECK_THROWS_WITH(box_mesh({.cells = {INT_MAX, INT_MAX, INT_MAX}}), says("too many"));
}

TEST_CASE("a box may be made of quadrilaterals, hexahedra or prisms") {
  const std::string element = GENERATE("quadrilateral", "hexahedron", "prism");
  const bool periodic = GENERATE(false, true);
  CAPTURE(element, periodic);
  const int dimension = element == "quadrilateral" ? 2 : 3, each = element == "prism" ? 2 : 1;
  Box box{{1, 2, 3}, {-1, 0.1, 1}, {1, 3.1, 6}, {periodic}, element};
  box.cells.resize(dimension), box.lower.resize(dimension), box.upper.resize(dimension);
  const Mesh mesh = box_mesh(box);
  const int cells = dimension == 2 ? 2 : 6;
  const double measure = dimension == 2 ? 6 : 30;
  REQUIRE(mesh.elements_by_shape().size() == 1);
  CHECK(mesh.elements_by_shape()[0].count == cells * each);
  CHECK(mesh.shape_name(0) == element);
  CHECK(mesh.affine_count() == cells * each);
  CHECK(std::abs(mesh.measure() - measure) < 1e-13);
  CHECK(test::largest_node_gap(mesh) < 1e-14);
  for (int side = 0; side < 2 * dimension; ++side) {
    const int axis = side / 2, faces = mesh.faces_per_element();
    Point sum{}, expected{};
    for (const std::int64_t face : mesh.boundaries().at(side).members) {
      sum = sum + test::face_vector_of(mesh, face / faces, static_cast<int>(face % faces));
      CHECK(mesh.is_boundary(face) == !periodic);
    }
    expected[axis] = (side % 2 == 0 ? -1 : 1) * measure / (box.upper[axis] - box.lower[axis]);
    CHECK(length(sum - expected) < 1e-13);
  }
}

TEST_CASE("the axes of a box's quadrilaterals and hexahedra are the box's") {
  const int dimension = GENERATE(2, 3);
  const Mesh mesh = box_mesh(
      {.cells = std::vector(dimension, 2), .element = dimension == 2 ? "quadrilateral" : "hexahedron"});
  for (std::int64_t e = 0; e < mesh.element_count(); ++e)
    CHECK(element_geometry(mesh, e).metric ==
          Metric{{{2, 0, 0}, {0, 2, 0}, {0, 0, dimension == 3 ? 2.0 : 0}}});
}

TEST_CASE("an element that does not suit the box is refused") {
  CHECK_THROWS_WITH(box_mesh({.cells = {2, 2}, .element = "hexahedron"}), says("hexahedra need 3 axes"));
  CHECK_THROWS_WITH(box_mesh({.cells = {2, 2, 2}, .element = "quadrilateral"}), says("need 2 axes"));
  CHECK_THROWS_WITH(box_mesh({.cells = {2, 2, 2}, .element = "hexahedra"}),
                    says("'hexahedra'") && says("'hexahedron'"));
  CHECK_THROWS_WITH(box_mesh({.cells = {1000, 1000, 400}, .element = "hexahedron"}),
                    says("the limit is 350000000"));
}
