// Files of all shapes, as Gmsh 4.15 wrote them. The solids are a cube of side 12, a prism beside it, a
// pyramid on top and a tetrahedron on that; the polygons are a square and a triangle. Above order 1, bent()
// has moved their nodes.
#include <cmath>

#include <opflow/core/base/files.hpp>
#include <opflow/core/element/lattice.hpp>
#include <opflow/core/mesh/corners.hpp>
#include <opflow/io/mesh/gmsh.hpp>
#include <opflow/io/mesh/parse_mesh.hpp>
#include <opflow/io/mesh/read_mesh.hpp>

#include "support/catch.hpp"

using namespace opflow;
using namespace opflow::points;

namespace {

std::string seed(const std::string& name) { return OPFLOW_MESH_SEEDS "/" + name; }

Point bent(const Point& at, int dimension) {
  const auto [x, y, z] = at;
  return {x, y + x * x / 128 + x * z / 64, dimension == 3 ? z + (x * y + y * y / 2) / 128 : 0};
}

Point unbent(const Point& at, int dimension) {
  Point guess = at;
  for (int i = 0; i < 100; ++i) guess = guess + (at - bent(guess, dimension));
  return guess;
}

std::map<std::string_view, std::int64_t> shapes_in(const Mesh& mesh) {
  std::map<std::string_view, std::int64_t> counts;
  for (const ShapeCount& shape : mesh.elements_by_shape()) counts[shape.name] = shape.count;
  return counts;
}

/// The centres of the named faces, on the boundary or inside.
std::multimap<std::string, Point> named_centres(const Mesh& mesh) {
  std::multimap<std::string, Point> centres;
  const int faces = mesh.faces_per_element();
  for (const auto* groups : {&mesh.boundaries(), &mesh.interfaces()})
    for (const Group& group : *groups)
      for (const std::int64_t face : group.members)
        centres.emplace(group.name, corners_of(mesh, face / faces).face(face % faces).centre());
  return centres;
}

std::size_t count_distinct(const std::vector<Point>& points) {
  std::vector<Point> distinct;
  for (const Point& point : points)
    if (std::ranges::none_of(distinct, [&](const Point& other) { return length(point - other) < 1e-13; }))
      distinct.push_back(point);
  return distinct.size();
}

}  // namespace

TEST_CASE("straight elements of all shapes have their measures") {
  const Mesh solids = read_mesh(seed("solids_order1_22.msh")),
             polygons = read_mesh(seed("polygons_order1_22.msh"));
  using Counts = std::map<std::string_view, std::int64_t>;
  CHECK(shapes_in(solids) == Counts{{"hexahedron", 1}, {"prism", 1}, {"pyramid", 1}, {"tetrahedron", 1}});
  CHECK(solids.measure() == Approx(1728 * (1 + 1.0 / 2 + 1.0 / 3 + 1.0 / 4)).epsilon(1e-14));
  CHECK(solids.boundaries().size() == 14);
  CHECK(solids.interfaces().size() == 3);
  CHECK(shapes_in(polygons) == Counts{{"quadrilateral", 1}, {"triangle", 1}});
  CHECK(polygons.measure() == Approx(144 * 1.5).epsilon(1e-14));
  CHECK(named_centres(polygons).count("floor") == 2);
}

TEST_CASE("every node of every curved type lands on its point of the lattice, or is filled in there") {
  const std::string family = GENERATE("polygons", "solids");
  const auto [order, form] = GENERATE(table<int, std::string>({{2, "41"},
                                                               {3, "22_binary"},
                                                               {4, "41"},
                                                               {2, "incomplete_41_binary"},
                                                               {3, "incomplete_41"},
                                                               {4, "incomplete_22"}}));
  const Mesh mesh = read_mesh(seed(family + "_order" + std::to_string(order) + "_" + form + ".msh"));
  CAPTURE(family, order, form);
  REQUIRE(mesh.geometric_order() == order);
  CHECK(named_centres(mesh).count("floor") == 2);
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) {
    const Matrix& points = lattice(mesh.shape(e), order).points;
    REQUIRE(std::ssize(mesh.curved_nodes(e)) == points.rows);
    double miss = 0;
    for (int i = 0; i < points.rows; ++i) {
      Point straight{};
      for (int k = 0; k < points.columns; ++k)
        straight = straight + points(i, k) * unbent(mesh.vertex(e, k), mesh.dimension());
      miss = std::max(miss, length(mesh.curved_nodes(e)[i] - bent(straight, mesh.dimension())));
    }
    CAPTURE(mesh.shape_name(e));
    CHECK(miss < 1e-13);
  }
}

TEST_CASE("incomplete elements fill in the faces that they share alike, however their edges bend") {
  const auto [incomplete, complete] = GENERATE(table<std::string, std::string>(
      {{"2_incomplete_41_binary", "2_41"}, {"3_incomplete_41", "3_22_binary"}, {"4_incomplete_22", "4_41"}}));
  const auto parse = [](const std::string& form) {
    return parse_gmsh(Scanner(read_file(seed("solids_order" + form + ".msh")), form));
  };
  GmshFile file = parse(incomplete);
  for (Point& point : file.points)
    point = point + 0.1 * Point{std::sin(point[1] + 2 * point[2]), std::cos(point[0] - point[2]),
                                std::sin(point[0] * point[1])};
  CHECK(count_distinct(describe(file).curved_nodes) == parse(complete).points.size());
}

TEST_CASE("Gambit's solids, and all their faces, are those of Gmsh") {
  const Mesh mesh = read_mesh(seed("solids.neu")), twin = read_mesh(seed("solids_order1_22.msh"));
  REQUIRE(shapes_in(mesh) == shapes_in(twin));
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) CHECK(corners_of(mesh, e) == corners_of(twin, e));
  CHECK(named_centres(mesh) == named_centres(twin));
}

TEST_CASE("Gambit numbers the sides of a quadrilateral from its first node on") {
  const Mesh mesh = read_mesh(seed("polygons.neu"));
  CHECK(mesh.measure() == Approx(6));
  CHECK(named_centres(mesh) ==
        std::multimap<std::string, Point>{
            {"floor", {1, 0}}, {"screen", {2, 1}}, {"lid", {1, 2}}, {"inlet", {0, 1}}, {"slope", {3, 1}}});
}

TEST_CASE("periodic sides of unlike faces are glued, with or without pairs of their nodes") {
  const std::string name = GENERATE("periodic_solids_22.msh", "periodic_solids_41.msh");
  const std::string file = read_file(seed(name));
  CAPTURE(name);
  // Two triangles and a square along z, and two squares along y.
  CHECK(parse_mesh(file, name).periodic_pairs() == 5);
  GmshFile unpaired = parse_gmsh(Scanner(file, name));
  for (GmshFile::Periodic& side : unpaired.periodic[2]) side.pairs.clear();
  CHECK(Mesh(describe(unpaired)).periodic_pairs() == 5);
}

TEST_CASE("a folded element is refused by its number in the file") {
  std::string file = read_file(seed("solids_order1_22.msh"));
  const std::string cube = " 2 3 4 1 6 7 8 5\n";
  const std::size_t end = file.find(cube), start = file.rfind('\n', end) + 1;
  const std::string number = file.substr(start, file.find(' ', start) - start);
  file.replace(end, cube.size(), " 2 3 1 4 6 7 8 5\n");
  CHECK_THROWS_WITH(parse_mesh(file, "mesh.msh"), says("element " + number + " "));
}
