// How the parts of a mesh meet: face to face, in seams, in overlaps, or a period apart.
#include <cstdio>
#include <tuple>
#include <utility>

#include <opflow/core/mesh/geometry.hpp>
#include <opflow/core/mesh/points.hpp>

#include "support/catch.hpp"
#include "support/interfaces.hpp"
#include "support/links.hpp"
#include "support/shapes.hpp"

using namespace opflow;
using namespace opflow::points;
using namespace opflow::test;

namespace {

using PointMap = std::function<Point(const Point&)>;

/// Turns a mesh off the axes, scales it and moves it away from the origin.
PointMap askew(int dimension, double scale) {
  return [=](Point point) {
    for (int axis = 0; axis + 1 < dimension; ++axis)
      std::tie(point[axis], point[axis + 1]) =
          std::pair(std::cos(0.6) * point[axis] - std::sin(0.6) * point[axis + 1],
                    std::sin(0.6) * point[axis] + std::cos(0.6) * point[axis + 1]);
    return scale * (point + Point{3, 0, 0});
  };
}

/// Planes of constant x become cylinders.
Point rolled(const Point& point) {
  return {(1 + point[0]) * std::cos(1.5 * point[1]), (1 + point[0]) * std::sin(1.5 * point[1]), point[2]};
}

PointMap printed(const char* format, const PointMap& map) {
  return [=](const Point& exact) {
    Point point = map(exact);
    for (double& coordinate : point) {
      std::array<char, 32> text{};
      std::snprintf(text.data(), text.size(), format, coordinate);
      coordinate = std::stod(text.data());
    }
    return point;
  };
}

MeshDescription halves(int dimension, int left_cells, int right_cells, double gap = 0) {
  return together(slab(dimension, left_cells, 0, 0.5), slab(dimension, right_cells, 0.5 + gap, 1));
}

bool has_seam(MeshDescription mesh) { return !Mesh(std::move(mesh)).seams().empty(); }

Point vector_area(const Mesh& mesh, std::int64_t face) {
  const ElementGeometry geometry = element_geometry(mesh, face / mesh.faces_per_element());
  return geometry.face_measures[face % mesh.faces_per_element()] *
         geometry.normals[face % mesh.faces_per_element()];
}

}  // namespace

TEST_CASE("doubled nodes are joined, unless their faces have a name") {
  const int d = GENERATE(1, 2, 3);
  const double scale = GENERATE(1e-9, 1.0, 1e9);
  CAPTURE(d, scale);
  const Mesh joined(image_of(halves(d, 2, 2), askew(d, scale)));
  std::vector<int> cells(d, 2);
  cells[0] = 4;
  CHECK(count_boundary_faces(joined) == count_boundary_faces(box_mesh({.cells = cells})));
  CHECK(joined.seams().empty());

  const Mesh cracked(image_of(with_faces(halves(d, 2, 2), "crack", at_x(0.5)), askew(d, scale)));
  for (const std::int64_t face : cracked.boundaries().at(0).members) CHECK(cracked.is_boundary(face));
  REQUIRE(cracked.seams().size() == 1);
  CHECK(cracked.seams()[0].boundaries == std::vector{0});
}

TEST_CASE("hanging nodes are a seam, also on curves and with rounded coordinates") {
  const int d = GENERATE(2, 3);
  const auto [left, right] = GENERATE(std::pair{3, 6}, std::pair{6, 3}, std::pair{3, 4}, std::pair{4, 3});
  CAPTURE(d, left, right);
  const MeshDescription mesh = halves(d, left, right);
  CHECK(has_seam(mesh));
  CHECK(has_seam(image_of(mesh, printed("%.6g", askew(d, 1e-7)))));
  CHECK(has_seam(image_of(mesh, rolled)));
  if (d == 2) CHECK(has_seam(image_of(mesh, rolled, 2)));
}

TEST_CASE("thin gaps, sharp edges and thin parts are no seams") {
  const int d = GENERATE(1, 2, 3);
  CAPTURE(d);
  CHECK_FALSE(has_seam(image_of(halves(d, 2, 3, 1e-6), askew(d, 1e-6))));
  if (d == 1) return;
  // The straight elements on these corners would overlap.
  CHECK_FALSE(has_seam(image_of(halves(d, 3, 4, 1e-3), rolled, 3)));
  // The halves touch at y = 0, and part at a twentieth of a degree.
  const auto tilted = [](const Point& p) { return Point{p[0] + 1e-3 * p[1], p[1], p[2]}; };
  CHECK_FALSE(has_seam(together(slab(d, 3, 0, 0.5), image_of(slab(d, 4, 0.5, 1), tilted))));
  // Fields of a chessboard, which touch at their corners.
  const auto field = [&](double x, double y) {
    return image_of(slab(d, 1, 0, 1), [=](const Point& p) { return p + Point{x, y, 0}; });
  };
  CHECK_FALSE(has_seam(image_of(together(field(0, 0), together(field(1, 1), field(1, -1))), askew(d, 1))));
  CHECK_FALSE(has_seam(image_of(slab(d, 3, 0, 1e-6), rolled)));
  CHECK_FALSE(has_seam(image_of(slab(d, 1, 0, 1e-7), askew(d, 1))));
}

TEST_CASE("parts that overlap are refused") {
  const int d = GENERATE(1, 2, 3);
  CAPTURE(d);
  const MeshDescription box = slab(d, 4, 0, 1);
  const auto moved = [&](double scale, double by) {
    return image_of(box,
                    [=](const Point& p) { return scale * p + Point{by, d > 1 ? by : 0, d > 2 ? by : 0}; });
  };
  CHECK_THROWS_WITH(Mesh(together(box, box)), says("overlap") && says("BooleanFragments"));
  CHECK_THROWS_WITH(Mesh(together(box, moved(1, 0.5))), says("overlap"));
  CHECK_THROWS_WITH(Mesh(together(box, moved(1, 0.97))), says("overlap"));
  CHECK_THROWS_WITH(Mesh(together(box, moved(1e-3, 0.4))), says("overlap at (0.4"));
  if (d == 1) return;
  CHECK_THROWS_WITH(Mesh(image_of(together(box, moved(0.3, 0.4)), rolled, 2)), says("overlap"));
  // Two bars that cross, each far from the other's corners.
  const MeshDescription bar = slab(d, 1, 0.3, 0.301);
  CHECK_THROWS_WITH(
      Mesh(together(bar, image_of(bar, [](const Point& p) { return Point{p[1], p[0], p[2]}; }))),
      says("overlap"));
}

TEST_CASE("periodic sides with six digits become exact translates") {
  const int d = GENERATE(2, 3), order = GENERATE(1, 2);
  const auto [format, scale] = GENERATE(std::pair{"%.6g", 3.7}, std::pair{"%f", 0.021});
  CAPTURE(d, order, format);
  MeshDescription box = slab(d, 3, 0, 1);
  for (int axis = 0; axis < d; ++axis) {
    PeriodicSide& side = box.periodic.emplace_back();
    for (int vertex = 0; vertex < std::ssize(box.vertices); ++vertex) {
      Point partner = box.vertices[vertex];
      if (std::exchange(partner[axis], 0) == 1)
        side.emplace_back(vertex, std::ranges::find(box.vertices, partner) - box.vertices.begin());
    }
  }
  const Mesh mesh(image_of(box, printed(format, askew(d, scale)), order));
  CHECK(count_boundary_faces(mesh) == 0);
  double mismatch = 0;
  for (std::int64_t face = 0; face < std::ssize(mesh.links()); ++face) {
    const Link link = mesh.links()[face];
    const Point own = vector_area(mesh, face), other = vector_area(mesh, link.element * (d + 1) + link.face);
    mismatch = std::max(mismatch, length(own + other) / length(own));
  }
  CHECK(mismatch < 1e-13);

  // A wedge of a tenth of a degree is no rounding.
  const auto tapered = [](const Point& p) { return Point{p[0] * (1 + 2e-3 * p[1]), p[1], p[2]}; };
  CHECK_THROWS_WITH(Mesh(image_of(box, tapered)), says("rotation"));
}

TEST_CASE("an interface is seen from one side throughout") {
  const int d = GENERATE(1, 2, 3);
  CAPTURE(d);
  const Mesh plate(box_with_plate(d));
  Point sum{};
  for (const std::int64_t face : plate.interfaces().at(0).members) sum = sum + vector_area(plate, face);
  CHECK(length(sum - Point{1, 0, 0}) < 1e-15);
  if (d == 1) return;

  // The surface of the middle cell. By Gauss's theorem, outward normals give d times its volume.
  MeshDescription box = slab(d, 3, 0, 3);
  NamedFaces shell{"shell", {}};
  for (int side = 0; side < 2 * d; ++side) {
    const auto is_on = [&](const Point& p) {
      const Point cell{p[0], 3 * p[1], 3 * p[2]};
      return std::abs(cell[side / 2] - 1 - side % 2) < 0.1 &&
             std::all_of(cell.begin(), cell.begin() + d, [](double c) { return std::abs(c - 1.5) < 1; });
    };
    std::ranges::copy(with_faces(box, "side", is_on).faces[0].vertices, std::back_inserter(shell.vertices));
  }
  box.faces = {shell};
  const Mesh mesh(box);
  double flux = 0;
  for (const std::int64_t face : mesh.interfaces().at(0).members)
    flux += dot(vector_area(mesh, face), mesh.vertex(face / (d + 1), (face + 1) % (d + 1)));
  CHECK(flux == Approx(d * std::pow(3, 1 - d)));
}
