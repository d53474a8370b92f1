// Quadrilaterals, hexahedra, prisms, pyramids and mixtures.
#include <set>
#include <utility>

#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/mesh/curved.hpp>
#include <opflow/core/mesh/geometry.hpp>
#include <opflow/core/mesh/locate.hpp>

#include "support/catch.hpp"
#include "support/links.hpp"
#include "support/shapes.hpp"

using namespace opflow;
using namespace opflow::points;
using namespace opflow::test;

namespace {

const std::vector<ElementShape> kSolids{default_shape(3), ElementShape::pyramid(), ElementShape::prism(),
                                        ElementShape::hexahedron()};

Corners reference_corners(ElementShape shape) {
  return {shape, [&](int k) { return shape.vertex(k); }};
}

/// One element with the tag 7.
MeshDescription single(const Corners& corners) {
  MeshDescription mesh = description_of({corners});
  mesh.element_tags = {7};
  return mesh;
}

MeshDescription with_noise(MeshDescription mesh, double noise) {
  std::mt19937 random(3);
  for (Point& vertex : mesh.vertices)
    for (int axis = 0; axis < mesh.dimension; ++axis)
      vertex[axis] += noise * (static_cast<double>(random() % 2001) / 1000 - 1);
  return mesh;
}

}  // namespace

TEST_CASE("each shape and mixture fills the unit box, and its faces meet node on node") {
  const Cells kind = GENERATE(from_range(kOtherCells));
  const Form form = GENERATE(Form::Affine, Form::General, Form::Curved);
  const auto [cells, periodic] = GENERATE(std::pair{3, false}, std::pair{1, true}, std::pair{2, true});
  CAPTURE(kind, form, cells, periodic);
  const Mesh mesh = sample_mesh({kind, form, cells, periodic});
  CHECK(largest_node_gap(mesh) < 1e-14);
  CHECK(mesh.seams().empty());

  double measure = 0;
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) measure += element_geometry(mesh, e).measure;
  CHECK(std::abs(measure - 1) < 1e-13);
  CHECK(std::abs(mesh.measure() - 1) < 1e-13);

  std::int64_t named = 0;
  for (const Group& side : mesh.boundaries()) {
    double area = 0;
    for (const std::int64_t face : side.members)
      area += element_geometry(mesh, face / mesh.faces_per_element())
                  .face_measures[face % mesh.faces_per_element()];
    CHECK(std::abs(area - 1) < 1e-13);
    named += std::ssize(side.members);
  }
  CHECK(count_boundary_faces(mesh) == (periodic ? 0 : named));
  CHECK(mesh.periodic_pairs() == (periodic ? named / 2 : 0));
}

TEST_CASE("any two solids meet in every orientation of a face") {
  const int i = GENERATE(range(0, 4)), j = GENERATE(range(0, 4));
  if (i > j || (i == 0 && j == 3)) return;
  CAPTURE(kSolids[i].name(), kSolids[j].name());
  const Mesh mesh(all_meetings(kSolids[i], kSolids[j]));
  std::set<std::tuple<int, int, int>> meetings;
  for (std::int64_t face = 0; face < std::ssize(mesh.links()); ++face)
    if (const std::int64_t e = face / mesh.faces_per_element(); mesh.original_index(e) % 2 == 0)
      if (const Link link = mesh.links()[face]; link.element != e)
        meetings.emplace(face % mesh.faces_per_element(), link.face, link.orientation);
  // A face with n corners can meet another in n ways.
  int expected = 0;
  for (int face = 0; face < kSolids[i].faces(); ++face)
    for (int other = 0; other < kSolids[j].faces(); ++other)
      expected += kSolids[i].face(face) == kSolids[j].face(other) ? kSolids[i].face(face).vertices() : 0;
  CHECK(std::ssize(meetings) == expected);
  CHECK(mesh.affine_count() == 2 * expected);
  CHECK(largest_node_gap(mesh) < 1e-13);
}

TEST_CASE("elements go by shape, the curved ones first, and remember where they came from") {
  const MeshDescription description = describe({Cells::Mixed3, Form::Curved, 3, false, true});
  const Mesh mesh(description);
  const VertexLists given = elements_of(description);
  REQUIRE(mesh.blocks().size() == 4);
  CHECK(mesh.faces_per_element() == 6);
  std::int32_t next = 0;
  for (const ElementBlock& block : mesh.blocks()) {
    CHECK(std::exchange(next, block.end) == block.first);
    CHECK(block.any_curved);
    CHECK(block.curved_end < block.end);
    for (std::int32_t e = block.first; e < block.end; ++e) {
      const Corners corners = corners_of(mesh, e);
      REQUIRE(std::ranges::is_permutation(corners, corners_in(description, given, mesh.original_index(e))));
      REQUIRE((corners.bounds().lower[1] < 0.6) == (e < block.curved_end));
      REQUIRE(mesh.vertex_count(e) == block.shape.vertices());
      REQUIRE(std::ssize(mesh.curved_nodes(e)) == block.shape.nodes(2));
      REQUIRE(std::ranges::binary_search(mesh.regions()[0].members, e) == (mesh.original_index(e) % 2 == 1));
    }
  }
  std::map<std::string_view, std::int64_t> counts;
  for (const ShapeCount& shape : mesh.elements_by_shape()) counts[shape.name] = shape.count;
  // Six of the 27 cells are fans around their centres, and nine are cut from floor to ceiling.
  CHECK(counts ==
        decltype(counts){
            {"tetrahedron", 2 * 4}, {"pyramid", 4 * 6 + 2 * 4}, {"prism", 7 * 2}, {"hexahedron", 14}});
  CHECK_FALSE(is_collocated(mesh));
  CHECK(is_collocated(sample_mesh({Cells::Hexahedra})));
  CHECK_FALSE(is_collocated(sample_mesh({Cells::Prisms})));
}

TEST_CASE("users see a straight element as straight, whether it is affine or not") {
  const Cells kind = GENERATE(Cells::Quadrilaterals, Cells::Hexahedra, Cells::Prisms);
  const int given_order = GENERATE(1, 3);
  CAPTURE(kind, given_order);
  const Mesh mesh(image_of(describe({kind, Form::General, 3, false, true}), std::identity(), given_order));
  CHECK(mesh.geometric_order() == 1);
  CHECK(mesh.curved_count() == 0);
  CHECK(mesh.curved_nodes(0).empty());
  CHECK(mesh.affine_count() == mesh.element_count() / 3);
  CHECK(mesh.blocks()[0].curved() == 2 * mesh.element_count() / 3);

  const Mesh curved = sample_mesh({kind, Form::Curved, 3, false, true});
  CHECK(curved.curved_count() == 2 * curved.element_count() / 3);
}

TEST_CASE("both sides agree on whether a face is flat, and an affine element has no other") {
  const Cells kind = GENERATE(from_range(kOtherCells));
  const Form form = GENERATE(Form::General, Form::Curved);
  CAPTURE(kind, form);
  const Mesh mesh = sample_mesh({kind, form, 3, true, true});
  int warped_faces = 0;
  for_each_link(mesh, [&](std::int64_t e, int face, Link link) {
    REQUIRE(is_flat(mesh, e, face) == is_flat(mesh, link.element, link.face));
    REQUIRE((is_flat(mesh, e, face) || !mesh.is_affine(e)));
    warped_faces += !is_flat(mesh, e, face);
  });
  CHECK((warped_faces > 0) == (form == Form::Curved || mesh.dimension() == 3));
}

TEST_CASE("a generator's noise leaves elements affine, and their faces closed and matched") {
  const Cells kind = GENERATE(from_range(kOtherCells));
  CAPTURE(kind);
  const Mesh mesh(with_noise(describe({kind, Form::Affine, 4, true}), 2e-12));
  CHECK(mesh.affine_count() == mesh.element_count());
  std::vector<Point> sums(mesh.element_count());
  double worst = 0;
  for_each_link(mesh, [&](std::int64_t e, int face, Link link) {
    const Point own = face_vector_of(mesh, e, face);
    worst = std::max(worst, length(own + face_vector_of(mesh, link.element, link.face)));
    sums[e] = sums[e] + own;
  });
  for (const Point& sum : sums) worst = std::max(worst, length(sum));
  CHECK(worst < 1e-15);

  // More than noise is the user's geometry.
  const Mesh moved(with_noise(describe({kind, Form::Affine, 4}), 1e-9));
  for (const ElementBlock& block : moved.blocks())
    CHECK(block.curved() == (block.shape.is_always_affine() ? 0 : block.size()));
}

TEST_CASE("noise is measured against the height of a thin element") {
  const auto is_affine = [](double height) {
    Corners corners = reference_corners(ElementShape::quadrilateral());
    corners.at[3][1] = height;
    corners.at[2][1] = height + 1e-12;
    return Mesh(single(corners)).is_affine(0);
  };
  CHECK(is_affine(1e-2));
  CHECK_FALSE(is_affine(1e-7));
}

TEST_CASE("an affine element's geometry obeys the divergence theorem") {
  const ElementShape shape = GENERATE(ElementShape::quadrilateral(), from_range(kSolids));
  CAPTURE(shape.name());
  const int d = shape.dimension();
  const Metric map{{{2, 0.5, 0.1}, {0.4, 1.5, -0.2}, d == 3 ? Point{-0.2, 0.3, 3} : Point{}}};
  const Corners corners(shape, [&](int k) { return map * shape.vertex(k); });
  const ElementGeometry geometry = affine_geometry(corners);
  for (int i = 0; i < d; ++i)
    for (int j = 0; j < d; ++j) {
      double flux = 0;  // of x_i through the faces, along axis j
      for (int face = 0; face < shape.faces(); ++face)
        flux += corners.face(face).centre()[i] * geometry.normals[face][j] * geometry.face_measures[face];
      CHECK(std::abs(flux - (i == j ? geometry.measure : 0)) < 1e-14);
      CHECK(std::abs(dot(geometry.metric[i], corners[shape.axis_end(j)] - corners[0]) - (i == j ? 1 : 0)) <
            1e-15);
    }
}

TEST_CASE("the measures of a frustum and a trapezium are the textbook's") {
  const ElementShape shape =
      GENERATE(ElementShape::quadrilateral(), ElementShape::hexahedron(), ElementShape::prism());
  const int up = shape.dimension() - 1;
  // The top is half as wide as the bottom, and 3 above it.
  const Mesh mesh(single({shape, [&](int k) {
                            Point corner = (1 - shape.vertex(k)[up] / 2) * shape.vertex(k);
                            corner[up] = 3 * shape.vertex(k)[up];
                            return corner;
                          }}));
  const double bottom = shape.measure(), top = bottom / 4;
  CHECK(mesh.measure() ==
        Approx(up == 1 ? 3 * (1 + 0.5) / 2 : bottom + top + std::sqrt(bottom * top)).epsilon(1e-14));
  CHECK(element_measure(mesh, 0) == Approx(mesh.measure()).epsilon(1e-14));
}

TEST_CASE("a square and a cube have an inradius of half their side") {
  CHECK(inradius(box_mesh({.cells = {4, 4}, .element = "quadrilateral"}), 3) == 0.125);
  CHECK(inradius(box_mesh({.cells = {4, 4, 4}, .element = "hexahedron"}), 3) == 0.125);
  // That of a nearly affine one is close.
  const Mesh noisy(with_noise(describe({Cells::Hexahedra}), 1e-6));
  REQUIRE_FALSE(noisy.is_affine(0));
  CHECK(inradius(noisy, 0) == Approx(0.25).epsilon(1e-5));
  // At its worst corner, this one is tangent to a rhombus, whose inradius is its area over twice its side.
  Corners kite = reference_corners(ElementShape::quadrilateral());
  kite.at[0] = {0.49, 0.49, 0};
  CHECK(inradius(Mesh(single(kite)), 0) == Approx(0.02 / (2 * std::hypot(0.49, 0.51))));
}

TEST_CASE("points are found in each shape, also at corners, and not outside") {
  const Cells kind = GENERATE(from_range(kOtherCells));
  const Form form = GENERATE(Form::Affine, Form::General, Form::Curved);
  CAPTURE(kind, form);
  const Mesh mesh = sample_mesh({kind, form});
  const Locator locator(mesh);
  const double z = mesh.dimension() == 3 ? 1 : 0;
  std::vector<Point> points{{0.31, 0.77, 0.6 * z}, {0.9, 0.02, 0.93 * z}, {1, 0.4, 0.5 * z}};
  for (const ElementBlock& block : mesh.blocks())
    for (const Point& corner : corners_of(mesh, block.first))
      for (const double inward : {0.0, 1e-7})
        points.push_back(corner + inward * (corners_of(mesh, block.first).centre() - corner));
  for (const Point& point : points) {
    CAPTURE(point);
    const std::optional<Location> found = locator.find(point);
    REQUIRE(found);
    const ElementShape shape = mesh.shape(*found->element);
    CHECK(shape.least_depth(found->at) > -1e-9);
    CHECK(length(positions_in(mesh, *found->element, shape.point(found->at))[0] - point) <
          (shape == ElementShape::pyramid() ? 1e-9 : 1e-13));
  }
  CHECK_FALSE(locator.find({0.3, form == Form::Curved ? 1.1 : 1 + 1e-6, 0.4 * z}));
}

TEST_CASE("a folded, flat or inconsistent element is refused by its number") {
  const ElementShape shape = GENERATE(ElementShape::quadrilateral(), ElementShape::hexahedron(),
                                      ElementShape::prism(), ElementShape::pyramid());
  CAPTURE(shape.name());
  Corners corners = reference_corners(shape);
  SECTION("a corner pushed in") {
    corners.at[0] = {0.6, 0.6, 0};
    CHECK_THROWS_WITH(Mesh(single(corners)),
                      says("element 7") && says("(0.6, 0.6") &&
                          says(shape.dimension() == 2 ? "not convex" : "twisted or folded"));
  }
  SECTION("a straight angle") {
    corners.at[0] = {0.5, 0.5 - 1e-12, 0};
    CHECK_THROWS_WITH(Mesh(single(corners)), says("element 7") && says("not positive at (0.5, 0.5"));
    corners.at[0] = {0.5, 0.499, 0};
    CHECK_NOTHROW(Mesh(single(corners)));
  }
  SECTION("a repeated vertex") {
    corners.at[0] = corners[1];
    CHECK_THROWS_WITH(Mesh(single(corners)), says("element 7") && says("repeats the vertex at (1, 0"));
  }
  SECTION("flat") {
    for (Point& corner : corners.at) corner[0] += 2 * std::exchange(corner[shape.dimension() - 1], 0);
    CHECK_THROWS_WITH(Mesh(single(corners)), says("element 7") && says("degenerate"));
  }
  SECTION("tensor-product order") {
    if (shape == ElementShape::prism()) return;
    corners.at[1][0] += GENERATE(0.0, 0.2, -0.2);
    const double side = GENERATE(1, -1);
    for (Point& corner : corners.at) corner[0] *= side;
    for (int k = 3; k < shape.vertices(); k += 4) std::swap(corners.at[k - 1], corners.at[k]);
    CHECK_THROWS_WITH(Mesh(single(corners)), says("element 7") && says("exchange vertices 2 and 3"));
  }
}

TEST_CASE("a hexahedron that folds only between its corners is refused") {
  // The top is turned by half a circle and stretched, so that the cross-section at height z has the area
  // (1 - 5 z) (1 - 3 z). That is negative from 1/5 to 1/3, and positive at 0, 1/2 and 1.
  const ElementShape shape = ElementShape::hexahedron();
  const auto stretched = [&](double x, double y) {
    return single({shape, [&](int k) {
                     const Point at = shape.vertex(k);
                     return at[2] == 0 ? at : Point{x * at[0], y * at[1], 1};
                   }});
  };
  CHECK_THROWS_WITH(Mesh(stretched(-4, -2)), says("element 7 is a hexahedron that is twisted"));
  // This one is negative from 1/3 to 2/5, where the quadrature rule has no points either.
  CHECK_THROWS_WITH(Mesh(stretched(-2, -1.5)), says("element 7 is a hexahedron that is twisted"));
}

TEST_CASE("an element whose top is turned against its neighbours is refused, though it does not fold") {
  MeshDescription mesh =
      describe({.kind = GENERATE(Cells::Hexahedra, Cells::Prisms), .cells = 3, .turned = false});
  const int count = mesh.vertex_counts[0], element = GENERATE(0, 13, 26);
  const auto top = std::span(mesh.elements).subspan(element * count + count / 2, count / 2);
  std::ranges::rotate(top, top.begin() + 1);
  CHECK_NOTHROW(Mesh(single(corners_in(mesh, elements_of(mesh), element))));
  CHECK_THROWS_WITH(Mesh(mesh), says("element " + std::to_string(element) + " is a twisted"));
}

TEST_CASE("named faces need vertex counts only where the elements' faces differ") {
  const auto without_counts = [](Cells kind) {
    MeshDescription mesh = describe({kind});
    mesh.faces[0].vertex_counts = {};
    return Mesh(mesh);
  };
  CHECK(without_counts(Cells::Hexahedra).boundaries()[0].members.size() == 4);
  CHECK(without_counts(Cells::Mixed2).boundaries()[0].members.size() == 2);
  CHECK_THROWS_WITH(without_counts(Cells::Prisms), says("faces 'xmin' has no vertex_counts"));
}

TEST_CASE("of many faults in a large mesh, the first is reported") {
  MeshDescription strip{.dimension = 2, .vertex_counts = {4}};
  for (int i = 0; i <= 20'000; ++i) strip.vertices.insert(strip.vertices.end(), {{1.0 * i, 0}, {1.0 * i, 1}});
  for (int i = 0; i < 20'000; ++i) {
    strip.elements.insert(strip.elements.end(), {2 * i, 2 * i + 2, 2 * i + 3, 2 * i + 1});
    if (i >= 8191) std::swap(strip.elements[4 * i + 2], strip.elements[4 * i + 3]);
  }
  CHECK_THROWS_WITH(Mesh(strip), says("element 8191 "));
}

TEST_CASE("a quadrilateral that meets two triangles is refused, with the way out") {
  const ElementShape cube = ElementShape::hexahedron(), tetrahedron = default_shape(3);
  const int turn = GENERATE(0, 1);
  const auto on_top = [&](int first) {
    return Corners(tetrahedron,
                   [&](int k) { return k == 3 ? Point{0.5, 0.5, 2} : cube.vertex(4 + (first + k) % 4); });
  };
  CHECK_THROWS_WITH(Mesh(description_of({on_top(turn), reference_corners(cube), on_top(turn + 2)})),
                    says("face of element 1 at (0.5, 0.5, 1) meets triangles") && says("pyramid"));
}

TEST_CASE("lists that do not suit their vertex counts are refused") {
  MeshDescription mesh = describe({Cells::Mixed2, Form::Curved});
  SECTION("no such shape") {
    mesh.vertex_counts[2] = GENERATE(5, 0, -1, 1000);
    CHECK_THROWS_WITH(Mesh(mesh), says("item 2 in the list of elements") && says("4 for a quadrilateral"));
  }
  SECTION("a count too few") {
    mesh.vertex_counts.pop_back();
    CHECK_THROWS_WITH(Mesh(mesh), says("the list of elements has 20 entries") && says("vertex_counts"));
  }
  SECTION("a node too few") {
    mesh.curved_nodes.pop_back();
    CHECK_THROWS_WITH(Mesh(mesh), says("curved nodes has 41 entries") && says("give 42"));
  }
  SECTION("a face of a solid") {
    mesh.faces[0].vertex_counts = {4};
    CHECK_THROWS_WITH(Mesh(mesh), says("faces 'xmin'") && says("2 for a segment"));
  }
}
