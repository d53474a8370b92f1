// Files as people save them, against what independent readers found in them.
#include <cmath>
#include <set>

#include <nlohmann/json.hpp>

#include <opflow/core/mesh/geometry.hpp>
#include <opflow/core/mesh/mesh_data.hpp>
#include <opflow/io/mesh/read_mesh.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/pyfr.hpp"

using namespace opflow;

namespace {

using Counts = std::map<std::string, std::int64_t>;

Counts counts(const std::vector<Group>& groups) {
  Counts result;
  for (const Group& group : groups) result[group.name] = std::ssize(group.members);
  return result;
}

Counts counts(const std::string& json) { return nlohmann::json::parse(json).get<Counts>(); }

Counts counts(const std::vector<ShapeCount>& shapes) {
  Counts result;
  for (const ShapeCount& shape : shapes) result[std::string(shape.name)] = shape.count;
  return result;
}

/// Of the elements that the corners alone span.
double straight_measure(const Mesh& mesh) {
  if (mesh.geometric_order() == 1) return mesh.measure();
  double sum = 0;
  for (std::int64_t element = 0; element < mesh.element_count(); ++element)
    sum += affine_geometry(corners_of(mesh, element)).measure;
  return sum;
}

std::int64_t boundary_faces(const Mesh& mesh) {
  std::int64_t count = 0;
  for (std::int64_t face = 0; face < std::ssize(mesh.links()); ++face)
    count += mesh.is_boundary(face) ? 1 : 0;
  return count;
}

/// The outward normals that occur on a boundary of the corpus's squares, cubes and channels.
std::set<Point> normals(const Mesh& mesh, const std::string& name) {
  std::set<Point> found;
  for (const Group& group : mesh.boundaries()) {
    if (group.name != name) continue;
    for (const std::int64_t face : group.members) {
      Point normal =
          element_geometry(mesh, face / mesh.faces_per_element()).normals[face % mesh.faces_per_element()];
      for (double& component : normal) component = std::round(component * 1e6) / 1e6;
      found.insert(normal);
    }
  }
  return found;
}

}  // namespace

TEST_CASE("every Gmsh file of the corpus is read as expected, or refused with the cause") {
  const auto folder = test::shared_path("meshes");
  if (!folder) return;
  const std::map<std::string, std::pair<std::string, std::string>> refusals{
      {"made/square_linesonly_41.msh", {"no triangles", "Physical Surface"}},
      {"public/mfem-periodic-annulus-sector.msh", {"rotation", "whole domain"}}};
  const auto rows = test::read_csv(*folder / "expected.csv");
  REQUIRE(rows.size() > refusals.size());
  for (const auto& row : rows) {
    const std::string& file = row.at("file");
    CAPTURE(file);
    if (refusals.contains(file)) {
      CHECK_THROWS_WITH(read_mesh(*folder / file),
                        says(file) && says(refusals.at(file).first) && says(refusals.at(file).second));
      continue;
    }
    const auto number = [&](const char* column) { return std::stod(row.at(column)); };
    const Mesh mesh = read_mesh(*folder / file);
    CHECK(mesh.dimension() == number("dimension"));
    CHECK(mesh.element_count() == number("element_count"));
    CHECK(std::abs(mesh.measure() / number("total_measure") - 1) < 1e-10);
    CHECK(std::abs(straight_measure(mesh) / number("straight_measure") - 1) < 1e-10);
    const bool straight = number("total_measure") == number("straight_measure");
    CHECK(mesh.geometric_order() == (straight ? 1 : number("geometric_order")));
    CHECK(counts(mesh.boundaries()) == counts(row.at("boundary_faces_by_name")));
    CHECK(counts(mesh.interfaces()) == counts(row.at("interior_faces_by_name")));
    CHECK(counts(mesh.regions()) == counts(row.at("elements_by_region")));
    CHECK(mesh.periodic_pairs() == number("periodic_face_pairs"));
    CHECK(boundary_faces(mesh) + 2 * mesh.periodic_pairs() == number("boundary_faces"));
    CHECK(mesh.data().whole.stray_faces == number("stray_faces"));
  }
}

TEST_CASE("the corpus's meshes of other shapes have Gmsh's own counts and measures") {
  const auto folder = test::shared_path("meshes/shapes");
  if (!folder) return;
  const auto rows = test::read_csv(*folder / "expected.csv");
  REQUIRE(!rows.empty());
  for (const auto& row : rows) {
    const std::string& file = row.at("file");
    CAPTURE(file);
    if (const bool is_surface = file.starts_with("surface"); is_surface || file.find("sector") != file.npos) {
      CHECK_THROWS_WITH(read_mesh(*folder / file), says(file) && says(is_surface ? "plane" : "rotation"));
      continue;
    }
    const auto number = [&](const char* column) { return std::stod(row.at(column)); };
    const Mesh mesh = read_mesh(*folder / file);
    CHECK(mesh.dimension() == number("dimension"));
    CHECK(counts(mesh.elements_by_shape()) == counts(row.at("elements_by_shape")));
    CHECK(mesh.geometric_order() == number("geometric_order"));
    CHECK(mesh.measure() == Approx(number("measure")).epsilon(1e-11));
    CHECK(counts(mesh.boundaries()) == counts(row.at("boundary_faces_by_name")));
    CHECK(mesh.periodic_pairs() == number("periodic_face_pairs"));
    CHECK(mesh.seams().empty());
  }
}

TEST_CASE("PyFR's meshes have Gmsh's counts and measures, and their periodic sides meet") {
  struct Expected {
    Counts shapes;
    double measure;
    std::int64_t boundary_faces, periodic_pairs;
  };
  const std::map<std::string, Expected> all{
      {"couette-flow", {{{"triangle", 10}, {"quadrilateral", 37}}, 2, 16, 4}},
      {"double-mach-reflection", {{{"quadrilateral", 230400}}, 4, 2400, 0}},
      {"euler-vortex", {{{"quadrilateral", 400}}, 400, 0, 40}},
      {"inc-cylinder", {{{"triangle", 3231}, {"quadrilateral", 196}}, 687.2146059793, 99, 0}},
      {"taylor-green", {{{"hexahedron", 32768}}, 248.0502134424, 0, 3072}},
      {"triangular-aerofoil", {{{"hexahedron", 56745}}, 41.72102415755, 1170, 6305}},
      {"viscous-shock-tube", {{{"quadrilateral", 80000}}, 0.5, 1200, 0}}};
  for (const auto& [name, expected] : all) {
    CAPTURE(name);
    const std::optional<Mesh> mesh = test::pyfr_mesh(name);
    if (!mesh) return;
    CHECK(counts(mesh->elements_by_shape()) == expected.shapes);
    CHECK(mesh->measure() == Approx(expected.measure).epsilon(1e-10));
    CHECK(boundary_faces(*mesh) == expected.boundary_faces);
    CHECK(mesh->periodic_pairs() == expected.periodic_pairs);
    CHECK(mesh->seams().empty());
  }
}

TEST_CASE("names stay on their sides in every form of the square") {
  const std::string form = GENERATE("22", "41_bin", "clockwise_22", "clockwise_41", "sparsetags_22",
                                    "twogroups_22", "periodic_coarse_41");
  const auto path = test::shared_path("meshes/made/square_" + form + ".msh");
  if (!path) return;
  const Mesh mesh = read_mesh(*path);
  CHECK(normals(mesh, "left") == std::set{Point{-1, 0, 0}});
  CHECK(normals(mesh, "top") == std::set{Point{0, 1, 0}});
}

TEST_CASE("Gambit files give the meshes of their Gmsh twins") {
  const std::string name = GENERATE("Maxwell05", "cubeK86", "cubeK268");
  const auto folder = test::shared_path("reference/meshes");
  if (!folder) return;
  const Mesh mesh = read_mesh(*folder / "gambit" / (name + ".neu"));
  const Mesh twin = read_mesh(*folder / (name + ".msh"));
  REQUIRE(mesh.element_count() == twin.element_count());
  for (std::int64_t element = 0; element < mesh.element_count(); ++element)
    for (int k = 0; k <= mesh.dimension(); ++k) CHECK(mesh.vertex(element, k) == twin.vertex(element, k));
  CHECK(counts(mesh.regions()) == Counts{{"fluid", mesh.element_count()}});
  CHECK(counts(mesh.boundaries()) == (name == "cubeK268" ? Counts{{"Wall", 156}} : Counts{}));
}

TEST_CASE("a Gambit file's boundary conditions name its sides") {
  const auto path = test::shared_path("reference/meshes/gambit/channelA1.neu");
  if (!path) return;
  const Mesh mesh = read_mesh(*path);
  CHECK(mesh.measure() == 8);
  CHECK(normals(mesh, "Inflow") == std::set{Point{-1, 0, 0}});
  CHECK(normals(mesh, "Outflow") == std::set{Point{1, 0, 0}});
  CHECK(normals(mesh, "Wall") == std::set{Point{0, -1, 0}, Point{0, 1, 0}});
}
