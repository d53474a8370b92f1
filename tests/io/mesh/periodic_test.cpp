// Periodic sides whose pairs of nodes Gmsh leaves out, and files that hold a part of a mesh.
#include <fmt/core.h>

#include <opflow/io/mesh/parse_mesh.hpp>

#include "support/catch.hpp"

using namespace opflow;

namespace {

// The rectangle [0, 1] x [0, 3] in six triangles. Nodes 1 to 4 go up its left side, and 5 to 8 up its right.
constexpr std::string_view kNodes =
    "1 0 0 0\n2 0 1 0\n3 0 2 0\n4 0 3 0\n5 1 0 0\n6 1 1.000001 0\n7 1 2 0\n8 1 3 0\n";
constexpr std::array kTriangles{"1 5 6", "1 6 2", "2 6 7", "2 7 3", "3 7 8", "3 8 4"};
constexpr std::string_view kAlongX = "1 0 0 1 0 1 0 0 0 0 1 0 0 0 0 1";

/// `segments` have a group, an entity and two nodes. Curve 2 is periodic to curve 1.
std::string rectangle_22(const std::vector<std::string>& segments, std::string_view periodic,
                         std::string_view labels = "2 1 1") {
  std::string elements;
  int count = 0;
  for (const std::string& segment : segments) elements += fmt::format("{} 1 2 {}\n", ++count, segment);
  for (const char* triangle : kTriangles) elements += fmt::format("{} 2 {} {}\n", ++count, labels, triangle);
  return fmt::format(
      "$MeshFormat\n2.200000 0 8\n$EndMeshFormat\n$Nodes\n8\n{}$EndNodes\n$Elements\n{}\n{}$EndElements\n"
      "$Periodic\n1\n1 2 1\n{}\n$EndPeriodic\n",
      kNodes, count, elements, periodic);
}

/// Curves 1 and 2 are the lower two thirds of the sides, and no segment is saved.
std::string rectangle_41(std::string_view partitions = "", std::string_view map = kAlongX) {
  std::string triangles;
  for (std::size_t i = 0; i < kTriangles.size(); ++i)
    triangles += fmt::format("{} {}\n", i + 1, kTriangles[i]);
  return fmt::format(R"($MeshFormat 4.1 0 8 $EndMeshFormat
$Entities 4 2 1 0
1 0 0 0 0   3 0 2 0 0   5 1 0 0 0   7 1 2 0 0
1 0 0 0 0 2 0 0 2 1 -3   2 1 0 0 1 2 0 0 2 5 -7
1 0 0 0 1 3 0 0 0
$EndEntities
{}
$Nodes 7 8 1 8
0 1 0 1 1 0 0 0   0 3 0 1 3 0 2 0   0 5 0 1 5 1 0 0   0 7 0 1 7 1 2 0
1 1 0 1 2 0 1 0   1 2 0 1 6 1 1 0   2 1 0 2 4 8 0 3 0 1 3 0
$EndNodes
$Elements 1 6 1 6 2 1 2 6
{}$EndElements
$Periodic 1 1 2 1 16 {} 0 $EndPeriodic
)",
                     partitions, triangles, map);
}

std::int64_t pairs_in(const std::string& file) { return parse_mesh(file, "mesh.msh").periodic_pairs(); }

}  // namespace

TEST_CASE("periodic sides are matched by their map, as far as they go") {
  const std::vector<std::string> left{"1 1 1 2", "1 1 2 3"}, right{"2 2 5 6", "2 2 6 7"};
  const std::string map = fmt::format("Affine {}\n", kAlongX);
  for (const std::string& periodic : {map + "0", map + "2\n5 1\n7 3", std::string("1\n5 1")}) {
    CAPTURE(periodic);
    CHECK(pairs_in(rectangle_22(left, periodic)) == 2);
    CHECK(pairs_in(rectangle_22(right, periodic)) == 2);
    CHECK(pairs_in(rectangle_22({}, periodic)) == 3);
    CHECK(pairs_in(rectangle_22({"9 9 3 4"}, periodic)) == 2);
  }
  CHECK(pairs_in(rectangle_22({}, map + "2\n5 1\n6 2")) == 1);
  CHECK(pairs_in(rectangle_41()) == 2);
}

TEST_CASE("periodic sides are matched where the nodes were scaled, and the map was not") {
  const double period = GENERATE(1000.0, 0.5, 1.1);
  const std::string map = fmt::format("1 0 0 {} 0 1 0 0 0 0 1 0 0 0 0 1", period);
  CHECK(pairs_in(rectangle_41("", map)) == 2);
  CHECK(pairs_in(rectangle_22({"1 1 1 2", "2 2 5 6"}, "Affine " + map + "\n0")) == 1);
  CHECK(pairs_in(rectangle_22({}, "Affine " + map + "\n1\n5 1")) == 3);

  // Only the pair of two points tells the factor.
  std::string file = rectangle_22({}, fmt::format("Affine {0}\n0\n0 5 1\nAffine {0}\n1\n5 1", map));
  file.replace(file.find("$Periodic\n1"), 11, "$Periodic\n2");
  CHECK(pairs_in(file) == 3);
}

TEST_CASE("periodic sides that cannot be matched are refused") {
  const std::vector<std::string> both{"1 1 1 2", "2 2 5 6"};
  const std::string too_far = "Affine 1 0 0 1.1 0 1 0 0 0 0 1 0 0 0 0 1\n0";
  const std::string askew = "Affine 1 0 0 1 0 1 0 0.1 0 0 1 0 0 0 0 1\n0";
  CHECK_THROWS_WITH(pairs_in(rectangle_22(both, askew)), says("curve 2 is periodic to curve 1"));
  CHECK_THROWS_WITH(pairs_in(rectangle_22({}, too_far)), says("a period apart"));
  CHECK_THROWS_WITH(pairs_in(rectangle_22(both, "0")), says("neither a map nor pairs"));
  CHECK_THROWS_WITH(pairs_in(rectangle_22(both, "Affine -1 0 0 1 0 -1 0 1 0 0 1 0 0 0 0 1\n0")),
                    says("rotation"));
}

TEST_CASE("one file of a split partition is refused") {
  const std::string periodic = "2\n5 1\n6 2";
  CHECK_THROWS_WITH(pairs_in(rectangle_41("$PartitionedEntities 2 0 0 0 1 0 2 2 1 1 1 0 0 0 1 3 0 0 0 "
                                          "$EndPartitionedEntities")),
                    says("only partition 1") && says("-part_split"));
  CHECK_THROWS_WITH(pairs_in(rectangle_22({}, periodic, "4 1 1 1 2")), says("only partition 2"));
  CHECK_THROWS_WITH(pairs_in(rectangle_22({}, periodic, "5 1 1 2 1 -2")), says("only partition 1"));
  const std::string first = rectangle_22({}, periodic, "4 1 1 1 1");
  CHECK_THROWS_WITH(parse_mesh(first, "mesh_1.msh"), says("only partition 1"));
  CHECK(pairs_in(first) == 1);
}

TEST_CASE("Gmsh is offered only for files that it reads") {
  const auto gmsh = says("gmsh FILE -save");
  CHECK_THROWS_WITH(parse_mesh("-1\n2411", "part.UNV"), gmsh);
  CHECK_THROWS_WITH(parse_mesh("<?xml", "part.vtu"), !gmsh && says("meshio convert"));
  CHECK_THROWS_WITH(parse_mesh("ISO-10303-21;", "part.step"), says("a geometry"));
  CHECK_THROWS_WITH(parse_mesh("(1 \"meshio 5\")", "part.msh"), !gmsh && says("Ansys") && says("gmsh22"));
  CHECK_THROWS_WITH(parse_mesh("$MeshFormat\n5.0 0 8\n", "part.msh"), !gmsh && says("version 5.0"));
}
