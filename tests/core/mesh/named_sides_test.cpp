// Periodic sides that are given by the names of their boundaries.
#include <fmt/core.h>

#include "support/catch.hpp"
#include "support/links.hpp"
#include "support/shapes.hpp"

using namespace opflow;
using namespace opflow::points;
using namespace opflow::test;

namespace {

/// Slants a mesh, moves it off the origin, and keeps six digits.
MeshDescription slanted_and_rounded(const MeshDescription& mesh, int order = 1) {
  const Metric slant{
      {{2.1, 0.37, 0.11}, {-0.45, 1.7, 0.23}, mesh.dimension == 3 ? Point{0.13, -0.3, 1.9} : Point{}}};
  const auto map = [&](const Point& exact) {
    Point point = slant * (exact + Point{1 / 3.0, 1 / 7.0, 0});
    for (double& coordinate : point) coordinate = std::stod(fmt::format("{:.6g}", coordinate));
    return point;
  };
  return image_of(mesh, map, order);
}

double largest_face_mismatch(const Mesh& mesh) {
  double largest = 0;
  for_each_link(mesh, [&](std::int64_t e, int face, Link link) {
    largest = std::max(largest,
                       length(face_vector_of(mesh, e, face) + face_vector_of(mesh, link.element, link.face)));
  });
  return largest;
}

/// Names the part of the square's side that lies between two heights along it.
void name_stretch(MeshDescription& mesh, const std::string& name, int axis, double end, double from,
                  double to) {
  name_faces(mesh, name, [=](const Point& p) {
    return p[axis] == end && p[1 - axis] > from - 1e-9 && p[1 - axis] < to + 1e-9;
  });
}

}  // namespace

TEST_CASE("named sides with six digits become exact translates") {
  const Cells kind =
      GENERATE(Cells::Triangles, Cells::Mixed2, Cells::Tetrahedra, Cells::Hexahedra, Cells::Mixed3);
  const int cells = GENERATE(1, 2), order = GENERATE(1, 3);
  CAPTURE(kind, cells, order);
  const Mesh mesh(slanted_and_rounded(describe({kind, Form::General, cells, true}), order));
  CHECK(count_boundary_faces(mesh) == 0);
  CHECK(largest_node_gap(mesh) < 5e-14);
  CHECK(largest_face_mismatch(mesh) < 5e-14);
}

TEST_CASE("many pairs may make up the sides, in either direction") {
  constexpr int kCells = 24;
  MeshDescription square = describe({Cells::Quadrilaterals, Form::Affine, kCells});
  for (int axis = 0; axis < 2; ++axis)
    for (int i = 0; i < kCells; ++i) {
      BoundaryPair names{fmt::format("low {} {}", axis, i), fmt::format("high {} {}", axis, i)};
      name_stretch(square, names.first, axis, 0, 1.0 * i / kCells, (i + 1.0) / kCells);
      name_stretch(square, names.second, axis, 1, 1.0 * i / kCells, (i + 1.0) / kCells);
      if (i % 3 == axis) std::swap(names.first, names.second);
      square.periodic_boundaries.push_back(names);
    }
  const Mesh mesh(slanted_and_rounded(square));
  CHECK(mesh.periodic_pairs() == 2 * kCells);
  CHECK(largest_face_mismatch(mesh) < 5e-14);
}

TEST_CASE("three periods of a plane agree, as those of a wall of bricks") {
  MeshDescription brick = describe({Cells::Mixed2, Form::Affine, 3});
  name_stretch(brick, "a", 1, 0, 0, 1 / 3.0);
  name_stretch(brick, "b", 1, 0, 1 / 3.0, 1);
  name_stretch(brick, "B", 1, 1, 0, 2 / 3.0);
  name_stretch(brick, "A", 1, 1, 2 / 3.0, 1);
  brick.periodic_boundaries = {{"a", "A"}, {"B", "b"}, {"xmin", "xmax"}};
  const Mesh mesh(slanted_and_rounded(brick));
  CHECK(count_boundary_faces(mesh) == 0);
  CHECK(largest_face_mismatch(mesh) < 5e-14);
}

TEST_CASE("only the named faces are glued, although those between them have partners at all corners") {
  MeshDescription square = describe({Cells::Quadrilaterals, Form::Affine, 3});
  for (const int end : {0, 1}) {
    name_stretch(square, fmt::format("gaps {}", end), 0, end, 0, 1 / 3.0);
    name_stretch(square, "rest", 0, end, 2 / 3.0, 1);
    const NamedFaces rest = square.faces.back();
    square.faces.pop_back();
    std::ranges::copy(rest.vertices, std::back_inserter(square.faces.back().vertices));
    square.faces.back().vertex_counts = {};
  }
  square.periodic_boundaries = {{"gaps 0", "gaps 1"}};
  const Mesh mesh(square);
  CHECK(mesh.periodic_pairs() == 2);
  CHECK(mesh.seams().empty());
}

TEST_CASE("the faces of a boundary layer find their partners, however thin they are") {
  const auto graded = [](const Point& p) { return Point{6.28319 * p[0], std::pow(p[1], 9), p[2]}; };
  MeshDescription channel = image_of(describe({Cells::Hexahedra, Form::Affine, 6}), graded);
  channel.periodic_boundaries = {{"xmin", "xmax"}, {"zmax", "zmin"}};
  const Mesh mesh(channel);
  CHECK(mesh.periodic_pairs() == 72);
  for_each_link(mesh, [&](std::int64_t e, int face, Link link) {
    REQUIRE(corners_of(mesh, e).face(face).bounds().upper[1] ==
            corners_of(mesh, link.element).face(link.face).bounds().upper[1]);
  });
}

TEST_CASE("a pair that is glued already stays so") {
  MeshDescription line{.dimension = 1,
                       .vertices = {{0.1}, {0.4}, {0.7}},
                       .elements = {0, 1, 1, 2},
                       .faces = {{"left", {0}}, {"right", {2}}},
                       .periodic_boundaries = {{"left", "right"}, {"right", "left"}}};
  CHECK(Mesh(line).periodic_pairs() == 1);
  line.periodic = {{{2, 0}}};
  CHECK(Mesh(line).periodic_pairs() == 1);
}

TEST_CASE("named sides that cannot be glued are refused, with the cause and a place") {
  MeshDescription mesh = describe({Cells::Quadrilaterals, Form::Affine, 4});
  const auto glued = [&](const std::vector<BoundaryPair>& pairs) {
    mesh.periodic_boundaries = pairs;
    return Mesh(mesh);
  };
  SECTION("a misspelt name") {
    CHECK_THROWS_WITH(glued({{"xmin", "xmxa"}}), says("no boundary 'xmxa'") && says("'xmax'"));
  }
  SECTION("one name twice") { CHECK_THROWS_WITH(glued({{"xmin", "xmin"}}), says("they are one boundary")); }
  SECTION("a rotation") {
    CHECK_THROWS_WITH(glued({{"xmin", "ymin"}}),
                      says("cannot glue 'xmin' to 'ymin'") && says("from (0, 0) to (0, 1)"));
  }
  SECTION("a vertex out of place") {
    *std::ranges::find(mesh.vertices, Point{1, 0.75, 0}) = {1, 0.751, 0};
    CHECK_THROWS_WITH(glued({{"xmin", "xmax"}}),
                      says("'xmin' has a face at (0, 0.625)") && says("none like it at (1, 0.625)"));
  }
  SECTION("a face too many") {
    name_faces(mesh, "holed", [](const Point& p) { return p[0] == 0 && p[1] != 0.5; });
    CHECK_THROWS_WITH(glued({{"holed", "xmax"}}),
                      says("'xmax' has a face at (1, 0.375)") && says("2 and 4 faces"));
  }
  SECTION("inside the mesh") {
    name_faces(mesh, "middle", [](const Point& p) { return p[0] == 0.5; });
    CHECK_THROWS_WITH(glued({{"xmin", "middle"}}), says("the face at (0, 0.125)") && says("on both sides"));
  }
  SECTION("facing the same way") {
    mesh = {.dimension = 1,
            .vertices = {{0}, {1}, {2}, {3}},
            .elements = {0, 1, 2, 3},
            .faces = {{"a", {0}}, {"b", {2}}}};
    CHECK_THROWS_WITH(glued({{"a", "b"}}), says("the face at (0)") && says("same side"));
  }
  SECTION("quadrilaterals opposite triangles") {
    mesh = describe({Cells::Prisms, Form::Affine, 1});
    name_faces(mesh, "floor", [](const Point& p) { return p[2] == 0; });
    mesh.faces.back().vertices = {};
    for (int vertex = 0; vertex < 8; ++vertex)
      if (mesh.vertices[vertex][2] == 0) mesh.faces.back().vertices.push_back(vertex);
    mesh.faces.back().vertex_counts = {4};
    CHECK_THROWS_WITH(glued({{"floor", "zmax"}}), says("(0.5, 0.5, 0)") && says("1 and 2 faces"));
  }
}
