// Seams, overlaps and interfaces among shapes other than simplices.
#include "support/catch.hpp"
#include "support/links.hpp"
#include "support/shapes.hpp"

using namespace opflow;
using namespace opflow::points;
using namespace opflow::test;

namespace {

/// A sample without its names, squeezed between two values of x.
MeshDescription slab_of(Cells kind, Form form, int cells, double from, double to) {
  MeshDescription mesh = describe({kind, form, cells});
  mesh.faces = {};
  mesh.regions = {};
  return image_of(mesh, [=](const Point& p) { return Point{std::lerp(from, to, p[0]), p[1], p[2]}; });
}

MeshDescription side_by_side(MeshDescription mesh, const MeshDescription& other) {
  for (const std::int32_t vertex : other.elements)
    mesh.elements.push_back(vertex + std::ssize(mesh.vertices));
  std::ranges::copy(other.vertices, std::back_inserter(mesh.vertices));
  std::ranges::copy(other.vertex_counts, std::back_inserter(mesh.vertex_counts));
  return mesh;
}

/// Planes of constant x become cylinders, which in 3-D are twisted and flared, so that no face is plane.
Point rolled_up(const Point& p) {
  const double radius = 1 + p[0] + 0.3 * p[2] * p[2], angle = 0.8 * p[1] + 0.2 * p[2];
  return {radius * std::cos(angle), radius * std::sin(angle), p[2]};
}

bool is_seamed(MeshDescription mesh) { return !Mesh(std::move(mesh)).seams().empty(); }

}  // namespace

TEST_CASE("doubled nodes are joined in every shape, unless their faces have a name") {
  const Cells kind = GENERATE(from_range(kOtherCells));
  const bool is_rolled = GENERATE(false, true);
  CAPTURE(kind, is_rolled);
  const auto placed = [&](const MeshDescription& mesh) {
    return Mesh(is_rolled ? image_of(mesh, rolled_up) : mesh);
  };
  const MeshDescription left = slab_of(kind, Form::General, 3, 0, 0.5);
  MeshDescription both = side_by_side(left, slab_of(kind, Form::General, 3, 0.5, 1));
  const Mesh joined = placed(both);
  CHECK(joined.seams().empty());
  CHECK(count_boundary_faces(joined) ==
        2 * count_boundary_faces(Mesh(left)) - (joined.dimension() == 2 ? 6 : 18));
  CHECK(largest_node_gap(joined) < 1e-14);

  name_faces(both, "crack", [](const Point& p) { return p[0] == 0.5; });
  const Mesh cracked = placed(both);
  CHECK(count_boundary_faces(cracked) == 2 * count_boundary_faces(Mesh(left)));
  CHECK(cracked.seams().size() == 1);
}

TEST_CASE("a crack may part faces that share all their vertices but one") {
  MeshDescription mesh = describe({Cells::Hexahedra});
  const auto middle = static_cast<std::int32_t>(std::ranges::find(mesh.vertices, Point{0.5, 0.5, 0.5}) -
                                                mesh.vertices.begin());
  mesh.vertices.push_back({0.5, 0.5, 0.51});
  for (std::int64_t e = 0; e < 8; ++e)
    if (corners_in(mesh, elements_of(mesh), e).centre()[2] > 0.5)
      std::ranges::replace(std::span(mesh.elements).subspan(8 * e, 8), middle, 27);
  CHECK(count_boundary_faces(Mesh(mesh)) == 24 + 8);
}

TEST_CASE("hanging nodes are a seam in every shape, also on curves") {
  const Cells kind = GENERATE(Cells::Quadrilaterals, Cells::Hexahedra, Cells::Mixed3);
  const Form form = GENERATE(Form::Affine, Form::General);
  const auto [left, right] = GENERATE(std::pair{2, 4}, std::pair{4, 3});
  CAPTURE(kind, form, left, right);
  const MeshDescription mesh =
      side_by_side(slab_of(kind, form, left, 0, 0.5), slab_of(kind, form, right, 0.5, 1));
  CHECK(is_seamed(mesh));
  CHECK(is_seamed(image_of(mesh, rolled_up)));
  if (mesh.dimension == 2) CHECK(is_seamed(image_of(mesh, rolled_up, 2)));
}

TEST_CASE("a quadrilateral that meets triangles with nodes of their own is a seam") {
  CHECK(is_seamed(side_by_side(slab_of(Cells::Hexahedra, Form::Affine, 2, 0, 1),
                               slab_of(Cells::Tetrahedra, Form::Affine, 2, 1, 2))));
}

TEST_CASE("thin gaps and thin, warped layers are no seams in any shape") {
  const Cells kind = GENERATE(Cells::Quadrilaterals, Cells::Hexahedra, Cells::Prisms);
  const Form form = GENERATE(Form::Affine, Form::General);
  CAPTURE(kind, form);
  CHECK_FALSE(is_seamed(side_by_side(slab_of(kind, form, 2, 0, 0.5), slab_of(kind, form, 3, 0.5 + 1e-6, 1))));
  // Each layer is far thinner than its faces are warped.
  const auto layer = [&](double from, double to) { return slab_of(kind, Form::Affine, 3, from, to); };
  const int order = form == Form::General ? 1 : 2;
  CHECK_FALSE(is_seamed(image_of(layer(0, 1e-5), rolled_up, order)));
  CHECK_FALSE(is_seamed(image_of(side_by_side(layer(0, 1e-3), layer(1.1e-3, 2e-3)), rolled_up, order)));
}

TEST_CASE("parts of any shape that overlap are refused") {
  const Cells kind = GENERATE(from_range(kOtherCells));
  const Form form = GENERATE(Form::Affine, Form::General);
  CAPTURE(kind, form);
  const int d = dimension_of(kind);
  const MeshDescription box = slab_of(kind, form, 2, 0, 1);
  const auto with_copy = [&](double scale, double by) {
    return side_by_side(
        box, image_of(box, [=](const Point& p) { return scale * p + Point{by, by, d > 2 ? by : 0}; }));
  };
  CHECK_THROWS_WITH(Mesh(with_copy(1, 0)), says("overlap"));
  CHECK_THROWS_WITH(Mesh(with_copy(1, 0.5)), says("overlap"));
  CHECK_THROWS_WITH(Mesh(with_copy(1, 0.97)), says("overlap"));
  CHECK_THROWS_WITH(Mesh(with_copy(1e-3, 0.4)), says("overlap at (0.4"));
  CHECK_THROWS_WITH(Mesh(image_of(with_copy(0.3, 0.4), rolled_up)), says("overlap"));
}

TEST_CASE("two tapered bars that cross far from their corners overlap") {
  const Cells kind = GENERATE(Cells::Quadrilaterals, Cells::Hexahedra);
  const MeshDescription bar = image_of(slab_of(kind, Form::Affine, 1, 0, 1e-3), [](const Point& p) {
    return Point{0.3 + p[0] * (1 + p[1]), p[1], p[2]};
  });
  CHECK_THROWS_WITH(
      Mesh(side_by_side(bar, image_of(bar, [](const Point& p) { return Point{p[1], p[0], p[2]}; }))),
      says("overlap"));
}

TEST_CASE("an interface of unlike faces is seen from one side throughout") {
  const Cells kind = GENERATE(from_range(kOtherCells));
  CAPTURE(kind);
  const int up = dimension_of(kind) - 1;
  MeshDescription box = describe({kind, Form::Affine, 4});
  name_faces(box, "plate", [&](const Point& p) { return p[up] == 0.5; });
  const Mesh mesh(image_of(box, [&](const Point& p) { return warped(p, up + 1, false); }));
  double flux = 0;
  for (const std::int64_t face : mesh.interfaces().at(0).members) {
    const Corners corners = corners_of(mesh, face / mesh.faces_per_element());
    const ElementGeometry geometry = affine_geometry(corners);
    flux += geometry.face_measures[face % mesh.faces_per_element()] *
            geometry.normals[face % mesh.faces_per_element()][up];
  }
  CHECK(std::abs(flux - 1) < 1e-14);
}
