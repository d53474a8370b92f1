#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/mesh/description.hpp>
#include <opflow/core/mesh/geometry.hpp>
#include <opflow/core/mesh/mesh_data.hpp>
#include <opflow/core/mesh/points.hpp>

#include "support/catch.hpp"
#include "support/shapes.hpp"

using namespace opflow;
using namespace opflow::points;

namespace {

/// The unit box, with its elements and each one's corners in random order.
MeshDescription shuffled_box(int dimension, int cells, bool periodic) {
  const Mesh box = box_mesh({.cells = std::vector(dimension, cells)});
  MeshDescription mesh{.dimension = dimension};
  std::mt19937 random(7);
  std::map<Point, std::int32_t> numbers;
  std::vector<std::vector<std::int32_t>> elements(box.element_count());
  for (std::int64_t e = 0; e < box.element_count(); ++e) {
    for (int k = 0; k <= dimension; ++k) {
      const auto [entry, added] = numbers.emplace(box.vertex(e, k), numbers.size());
      if (added) mesh.vertices.push_back(entry->first);
      elements[e].push_back(entry->second);
    }
    std::ranges::shuffle(elements[e], random);
  }
  std::ranges::shuffle(elements, random);
  for (const auto& corners : elements)
    mesh.elements.insert(mesh.elements.end(), corners.begin(), corners.end());

  for (int axis = 0; periodic && axis < dimension; ++axis) {
    PeriodicSide& side = mesh.periodic.emplace_back();
    for (const auto& [point, number] : numbers) {
      Point partner = point;
      partner[axis] = 0;
      if (point[axis] == 1) side.emplace_back(number, numbers.at(partner));
    }
  }
  return mesh;
}

Point node_position(const Mesh& mesh, const ReferenceElement& reference, std::int64_t element, int node) {
  Point sum{};
  for (int k = 0; k <= mesh.dimension(); ++k) sum = sum + reference.points(node, k) * mesh.vertex(element, k);
  return sum;
}

/// Over all faces, how far nodes that are linked lie apart, less a whole period along the normal.
double largest_gap(const Mesh& mesh, bool periodic) {
  const ReferenceElement& reference = reference_element(mesh.shape(0), 5);
  double largest = 0;
  for (std::int64_t number = 0; number < std::ssize(mesh.links()); ++number) {
    const std::int64_t element = number / reference.faces;
    const int face = static_cast<int>(number % reference.faces);
    const Link link = mesh.links()[number];
    const Point normal = element_geometry(mesh, element).normals[face];
    const auto& theirs = reference.neighbour_nodes.at(link.face * reference.orientations + link.orientation);
    for (int i = 0; i < reference.nodes_per_face; ++i) {
      const Point gap = node_position(mesh, reference, element, reference.face_nodes[face][i]) -
                        node_position(mesh, reference, link.element, theirs[i]);
      largest = std::max(largest, std::min(length(gap), periodic ? length(gap - normal) : 1.0));
    }
  }
  return largest;
}

std::int64_t boundary_faces(const Mesh& mesh) {
  std::int64_t count = 0;
  for (std::int64_t face = 0; face < std::ssize(mesh.links()); ++face)
    count += mesh.is_boundary(face) ? 1 : 0;
  return count;
}

/// The unit square, cut from (0, 0) to (1, 1). The second triangle is clockwise.
MeshDescription square() {
  return {.source = "square.msh",
          .dimension = 2,
          .vertices = {{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}},
          .elements = {0, 1, 2, 0, 3, 2},
          .element_tags = {70, 50}};
}

/// The unit triangle, with the middle of its lower side moved up by `bulge`.
MeshDescription curved_triangle(double bulge, bool clockwise) {
  const Point a{0, 0, 0}, b{1, 0, 0}, c{0, 1, 0}, ab{0.5, bulge, 0}, ac{0, 0.5, 0}, bc{0.5, 0.5, 0};
  return {.dimension = 2,
          .vertices = {a, b, c},
          .elements = clockwise ? std::vector{0, 2, 1} : std::vector{0, 1, 2},
          .element_tags = {42},
          .geometric_order = 2,
          .curved_nodes = clockwise ? std::vector{a, c, ac, b, ab, bc} : std::vector{a, b, ab, c, ac, bc}};
}

}  // namespace

TEST_CASE("linked face nodes coincide, whatever order the elements and corners came in") {
  const int dimension = GENERATE(1, 2, 3);
  const int cells = GENERATE(1, 2, 3);
  const bool periodic = GENERATE(false, true);
  CAPTURE(dimension, cells, periodic);
  const Mesh mesh(shuffled_box(dimension, cells, periodic));
  const double outer_faces = 2 * std::tgamma(dimension + 1) * std::pow(cells, dimension - 1);
  CHECK(largest_gap(mesh, periodic) < 1e-15);
  CHECK(boundary_faces(mesh) == (periodic ? 0 : outer_faces));
  CHECK(mesh.periodic_pairs() == (periodic ? outer_faces / 2 : 0));
  CHECK(std::abs(mesh.measure() - 1) < 1e-15);
}

TEST_CASE("elements are positive, and remember where they came from") {
  const int dimension = GENERATE(1, 2, 3);
  const MeshDescription description = shuffled_box(dimension, 3, false);
  const Mesh mesh(description);
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) {
    std::array<Point, 4> corners{};
    for (int k = 0; k <= dimension; ++k) corners[k] = mesh.vertex(e, k);
    CHECK(std::ranges::is_permutation(
        std::span(corners).first(dimension + 1),
        test::corners_in(description, elements_of(description), mesh.original_index(e))));
    CHECK(element_geometry(mesh, e).measure > 0);
  }
}

TEST_CASE("a simplex's geometry obeys the divergence theorem") {
  const int dimension = GENERATE(1, 2, 3);
  std::array<Point, 4> corners{{{0.1, 0.2, -0.3}, {2, 0.5, 0.1}, {0.4, 1.5, 0.2}, {-0.2, 0.3, 3}}};
  for (Point& corner : corners) std::fill(corner.begin() + dimension, corner.end(), 0);
  const ElementGeometry geometry =
      affine_geometry({default_shape(dimension), [&](int k) { return corners[k]; }});
  for (int i = 0; i < dimension; ++i) {
    for (int j = 0; j < dimension; ++j) {
      double flux = 0;  // of x_i through the faces, along axis j
      for (int face = 0; face <= dimension; ++face)
        for (int k = 0; k <= dimension; ++k)
          if (k != face)
            flux += corners[k][i] / dimension * geometry.normals[face][j] * geometry.face_measures[face];
      CHECK(std::abs(flux - (i == j ? geometry.measure : 0)) < 1e-14);
      CHECK(std::abs(dot(geometry.metric[i], corners[j + 1] - corners[0]) - (i == j ? 1 : 0)) < 1e-15);
    }
  }
  for (int face = 0; face <= dimension; ++face) CHECK(std::abs(length(geometry.normals[face]) - 1) < 1e-15);
}

TEST_CASE("names stay on their faces and elements") {
  MeshDescription description = square();
  description.vertices.push_back({9, 9, 9});
  description.faces = {{"top", {2, 3, 3, 2}}, {"cut", {0, 2}}, {"lost", {1, 3, 0, 4}}, {"none", {}}};
  description.regions = {{"upper", {1, 1}}};
  const Mesh mesh(description);

  REQUIRE(mesh.boundaries().size() == 2);
  REQUIRE(mesh.boundaries()[0].members.size() == 1);
  const std::int64_t top = mesh.boundaries()[0].members[0];
  CHECK(element_geometry(mesh, top / 3).normals[top % 3] == Point{0, 1, 0});
  CHECK(mesh.boundaries()[1].name == "none");
  CHECK(mesh.regions().at(0).members == std::vector{top / 3});
  REQUIRE(mesh.interfaces().size() == 1);
  CHECK_FALSE(mesh.is_boundary(mesh.interfaces()[0].members.at(0)));
  CHECK(mesh.data().whole.stray_faces == 2);
}

TEST_CASE("a mesh in a plane of constant z is flat") {
  MeshDescription description = square();
  for (Point& vertex : description.vertices) vertex[2] = 2.5;
  CHECK(Mesh(description).measure() == 1);
  CHECK(Mesh(description).vertex(0, 0)[2] == 0);
  for (Point& vertex : description.vertices) std::swap(vertex[1], vertex[2]);
  CHECK_THROWS_WITH(Mesh(description), says("x-y plane"));
}

TEST_CASE("broken meshes are refused, with the elements' tags") {
  MeshDescription mesh = square();
  SECTION("flat") {
    mesh.vertices[3] = {0.1 + 0.2, 0.3, 0};
    CHECK_THROWS_WITH(Mesh(mesh), says("square.msh: element 50") && says("degenerate"));
  }
  SECTION("folded") {
    mesh.vertices[3] = {0.9, 0.1, 0};
    CHECK_THROWS_WITH(Mesh(mesh), says("overlap") && says("50") && says("70"));
  }
  SECTION("three to a face") {
    mesh.vertices.push_back({-1, 2, 0});
    mesh.elements.insert(mesh.elements.end(), {0, 2, 4});
    mesh.element_tags.push_back(90);
    CHECK_THROWS_WITH(Mesh(mesh), says("share one face") && says("50") && says("70") && says("90"));
  }
  SECTION("periodic by rotation") {
    mesh.periodic = {{{0, 0}, {1, 3}}};
    CHECK_THROWS_WITH(Mesh(mesh), says("element 70 is periodic by a rotation"));
  }
  SECTION("no such vertex") {
    mesh.elements[0] = 4;
    CHECK_THROWS_WITH(Mesh(mesh), says("vertex 4"));
  }
  SECTION("half an element") {
    mesh.elements.push_back(0);
    CHECK_THROWS_WITH(Mesh(mesh), says("7 entries"));
  }
  SECTION("not a number") {
    mesh.vertices[1][0] = NAN;
    CHECK_THROWS_WITH(Mesh(mesh), says("finite"));
  }
  SECTION("one name twice") {
    mesh.faces = {{"wall", {0, 1}}, {"wall", {1, 2}}};
    CHECK_THROWS_WITH(Mesh(mesh), says("two groups are named 'wall'"));
  }
  SECTION("empty") { CHECK_THROWS_WITH(Mesh({.dimension = 2}), says("0 elements")); }
}

TEST_CASE("periodic sides that do not face each other stay boundaries") {
  const Mesh mesh(
      {.dimension = 1, .vertices = {{0}, {1}, {2}, {3}}, .elements = {0, 1, 2, 3}, .periodic = {{{2, 0}}}});
  CHECK(mesh.periodic_pairs() == 0);
  CHECK(boundary_faces(mesh) == 4);
}

TEST_CASE("curved elements are measured and checked") {
  const bool clockwise = GENERATE(false, true);
  // Archimedes: a parabolic segment has two thirds of base times height.
  const Mesh mesh(curved_triangle(-0.3, clockwise));
  CHECK(std::abs(mesh.measure() - 0.7) < 1e-15);
  CHECK(mesh.geometric_order() == 2);
  CHECK(mesh.curved_nodes(0)[0] == mesh.vertex(0, 0));
  CHECK(mesh.curved_nodes(0)[1] == mesh.vertex(0, 1));

  CHECK(Mesh(curved_triangle(1e-12, clockwise)).geometric_order() == 1);
  // At the corner (1, 0) the Jacobian is 1 - 4 * bulge.
  CHECK_NOTHROW(Mesh(curved_triangle(0.249, clockwise)));
  CHECK_THROWS_WITH(Mesh(curved_triangle(0.251, clockwise)), says("element 42") && says("Jacobian"));
}

TEST_CASE("an index beyond the mesh is refused") {
  using Catch::Contains;
  const Mesh mesh = box_mesh({.cells = {2, 2}});
  CHECK_THROWS_WITH(mesh.vertex(0, 3), Contains("Mesh::vertex: there is no corner 3 among 3"));
  CHECK_THROWS_WITH(mesh.vertex(100'000'000, 0), Contains("no element 100000000 among 8"));
  CHECK_THROWS_WITH(mesh.original_index(8), Contains("no element 8"));
  CHECK_THROWS_WITH(mesh.curved_nodes(-1), Contains("no element -1"));
  CHECK_THROWS_WITH(mesh.is_boundary(24), Contains("no face 24"));
}

TEST_CASE("curved nodes must agree with the vertices, and between neighbours") {
  using Catch::Contains;
  const Point a{0, 0}, b{1, 0}, c{0, 1}, d{1, 1}, middle{0.6, 0.6};
  MeshDescription mesh{
      .dimension = 2,
      .vertices = {a, b, c, d},
      .elements = {0, 1, 2, 1, 3, 2},
      .periodic = {{{0, 2}, {1, 3}}},
      .geometric_order = 2,
      .curved_nodes = {a, b, {0.5, 0.1}, c, {0, 0.5}, middle, b, d, {1, 0.5}, c, middle, {0.5, 1.1}}};
  CHECK(Mesh(mesh).measure() == Approx(1));  // What one element or side loses, the other gains.
  const auto moved = [&](int node) {
    MeshDescription changed = mesh;
    changed.curved_nodes[node][1] += 0.05;
    return Mesh(changed);
  };
  CHECK_THROWS_WITH(moved(3), Contains("curved node 3 of element 0 is its corner 2"));
  CHECK_THROWS_WITH(moved(5), Contains("curve the face between them differently"));
  CHECK_THROWS_WITH(moved(11), Contains("curve the face between them differently"));
  mesh.geometric_order = 5;
  CHECK_THROWS_WITH(Mesh(mesh), Contains("give 1 to 4"));
}
