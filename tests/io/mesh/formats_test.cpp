// One small mesh in each format, whole and damaged.
#include <algorithm>
#include <bit>
#include <cmath>

#include <opflow/core/base/error.hpp>
#include <opflow/core/mesh/geometry.hpp>
#include <opflow/io/mesh/parse_mesh.hpp>
#include <opflow/io/mesh/read_mesh.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

using namespace opflow;

namespace {

// The rectangle [0, 2] x [0, 1] in two triangles, the second clockwise, with its left side named.

constexpr std::string_view kVersion2 = R"($MeshFormat
2.2 0 8
$EndMeshFormat
$PhysicalNames
1
1 5 "inlet 1"
$EndPhysicalNames
$Nodes
4
10 0 0 0
20 2 0 0
40 0 1 0
30 2 1 0
$EndNodes
$Elements
3
1 1 2 5 1 10 40
2 2 2 7 1 10 20 30
3 2 2 7 1 10 40 30
$EndElements
)";

constexpr std::string_view kGambit = R"(        CONTROL INFO 2.4.6
** GAMBIT NEUTRAL FILE
rectangle
     NUMNP     NELEM     NGRPS    NBSETS     NDFCD     NDFVL
         4         2         1         1         2         2
ENDOFSECTION
   NODAL COORDINATES 2.4.6
10 0 0
20 2 0
40 0 1
30 2 1
ENDOFSECTION
      ELEMENTS/CELLS 2.4.6
2 3 3 10 20 30
3 3 3 10 40 30
ENDOFSECTION
       ELEMENT GROUP 2.4.6
GROUP: 7 ELEMENTS: 2 MATERIAL: 2 NFLAGS: 1

0
2 3
ENDOFSECTION
 BOUNDARY CONDITIONS 2.4.6
                         inlet 1       1       1       0       6
3 3 1
ENDOFSECTION
)";

enum class Encoding { Text, Binary, Reversed };

/// Version 4.1, with sizes of type Size.
template <class Size>
std::string version_4(Encoding encoding, Size triangles = 2) {
  std::string file;
  const auto put = [&]<class T>(std::initializer_list<T> values) {
    for (const T value : values) {
      auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
      if (encoding == Encoding::Reversed) std::ranges::reverse(bytes);
      file +=
          encoding == Encoding::Text ? std::to_string(value) + " " : std::string(bytes.begin(), bytes.end());
    }
  };
  const auto ints = [&](std::initializer_list<int> values) { put(values); };
  const auto sizes = [&](std::initializer_list<Size> values) { put(values); };
  const auto reals = [&](std::initializer_list<double> values) { put(values); };

  file = std::string("$MeshFormat\n4.1 ") + (encoding == Encoding::Text ? "0 " : "1 ") +
         std::to_string(sizeof(Size)) + "\n";
  if (encoding != Encoding::Text) ints({1});
  file += "\n$EndMeshFormat\n$PhysicalNames\n1\n1 5 \"inlet 1\"\n$EndPhysicalNames\n$Entities\n";
  sizes({0, 1, 1, 0});
  for (const int group : {-5, 7}) ints({1}), reals({0, 0, 0, 2, 1, 0}), sizes({1}), ints({group}), sizes({0});
  file += "\n$EndEntities\n$Nodes\n";
  sizes({1, 4, 10, 40}), ints({2, 1, 0}), sizes({4, 10, 20, 40, 30}),
      reals({0, 0, 0, 2, 0, 0, 0, 1, 0, 2, 1, 0});
  file += "\n$EndNodes\n$Elements\n";
  sizes({2, 3, 1, 3});
  ints({1, 1, 1}), sizes({1, 1, 10, 40});
  ints({2, 1, 2}), sizes({triangles, 2, 10, 20, 30, 3, 10, 40, 30});
  return file + "\n$EndElements\n";
}

std::vector<std::string> every_format() {
  return {std::string(kVersion2),
          std::string(kGambit),
          version_4<std::uint64_t>(Encoding::Text),
          version_4<std::uint64_t>(Encoding::Binary),
          version_4<std::uint64_t>(Encoding::Reversed),
          version_4<std::uint32_t>(Encoding::Binary)};
}

std::string replaced(std::string_view original, const std::string& from, const std::string& to) {
  std::string text(original);
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

Mesh parse(std::string_view contents) { return parse_mesh(contents, "mesh.msh"); }

void check_rectangle(const Mesh& mesh) {
  CHECK(mesh.element_count() == 2);
  CHECK(mesh.measure() == 2);
  CHECK(mesh.regions().at(0).name == "#7");
  CHECK(mesh.regions().at(0).members == std::vector<std::int64_t>{0, 1});
  const Group& inlet = mesh.boundaries().at(0);
  CHECK(inlet.name == "inlet 1");
  REQUIRE(inlet.members.size() == 1);
  CHECK(element_geometry(mesh, inlet.members[0] / 3).normals[inlet.members[0] % 3] == Point{-1, 0, 0});
}

/// One element, whose nodes are given in order.
std::string single_element(int type, const std::vector<Point>& nodes) {
  std::string file = "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n" + std::to_string(nodes.size());
  std::string element = "1 " + std::to_string(type) + " 0";
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    file += "\n" + std::to_string(i + 1);
    for (const double x : nodes[i]) file += " " + std::to_string(x);
    element += " " + std::to_string(i + 1);
  }
  return file + "\n$EndNodes\n$Elements\n1\n" + element + "\n$EndElements\n";
}

}  // namespace

TEST_CASE("every format gives the same mesh") {
  const test::ScratchFolder folder;
  check_rectangle(read_mesh(folder.write("any name", GENERATE(from_range(every_format())))));
}

TEST_CASE("text is read as editors save it") {
  const std::string_view file = GENERATE(kVersion2, kGambit);
  check_rectangle(parse(replaced(file, "\n", "\r\n")));
  check_rectangle(parse(replaced(file, "\n", " \r")));
  check_rectangle(parse("\xef\xbb\xbf" + std::string(file)));
  check_rectangle(parse(file.substr(0, file.size() - 1)));
  check_rectangle(parse(replaced(file, "20 2 0", "20\t+2e0  -0.")));
  CHECK(parse(replaced(file, "inlet", "H\xf6hle")).boundaries().at(0).name == "Höhle 1");
}

TEST_CASE("unknown sections are skipped, and known ones may repeat") {
  const std::string split = replaced(kVersion2, "4\n10 0 0 0\n", "1\n10 0 0 0\n$EndNodes\n$Nodes\n3\n");
  check_rectangle(parse("$Comments\nno $Nodes here\n$EndComments\n" + split));
}

TEST_CASE("an element that version 2.2 lists for two groups is one element") {
  const Mesh mesh = parse(replaced(kVersion2, "$Elements\n3\n", "$Elements\n4\n9 2 2 8 1 10 40 30\n"));
  check_rectangle(mesh);
  REQUIRE(mesh.regions().at(1).members.size() == 1);
  CHECK(mesh.original_index(mesh.regions()[1].members[0]) == 0);
}

TEST_CASE("a periodic side is glued to its master") {
  const Mesh mesh = parse(std::string(kVersion2) + "$Periodic\n1\n1 2 1\n2\n20 10\n30 40\n$EndPeriodic\n");
  CHECK(mesh.periodic_pairs() == 1);
  CHECK_FALSE(mesh.is_boundary(mesh.boundaries().at(0).members.at(0)));
}

TEST_CASE("the nodes of a tetrahedron of order 4 are in Gmsh's order") {
  // Gmsh's reference nodes, times 4. In any other order they would not make a straight element.
  std::vector<Point> nodes{{0, 0, 0}, {4, 0, 0}, {0, 4, 0}, {0, 0, 4}, {1, 0, 0}, {2, 0, 0}, {3, 0, 0},
                           {3, 1, 0}, {2, 2, 0}, {1, 3, 0}, {0, 3, 0}, {0, 2, 0}, {0, 1, 0}, {0, 0, 3},
                           {0, 0, 2}, {0, 0, 1}, {0, 1, 3}, {0, 2, 2}, {0, 3, 1}, {1, 0, 3}, {2, 0, 2},
                           {3, 0, 1}, {1, 1, 0}, {1, 2, 0}, {2, 1, 0}, {1, 0, 1}, {2, 0, 1}, {1, 0, 2},
                           {0, 1, 1}, {0, 1, 2}, {0, 2, 1}, {1, 1, 2}, {2, 1, 1}, {1, 2, 1}, {1, 1, 1}};
  CHECK(parse(single_element(30, nodes)).geometric_order() == 1);
  nodes.back()[0] += 0.01;
  const Mesh bent_inside = parse(single_element(30, nodes));
  CHECK(bent_inside.geometric_order() == 4);
  CHECK(std::abs(bent_inside.measure() - 64.0 / 6) < 1e-13);
}

TEST_CASE("a triangle without interior nodes is filled in from its edges") {
  const auto bent = [](double x, double y) { return Point{x, y + x * x / 10, 0}; };
  const Mesh mesh = parse(single_element(20, {bent(0, 0), bent(3, 0), bent(0, 3), bent(1, 0), bent(2, 0),
                                              bent(2, 1), bent(1, 2), bent(0, 2), bent(0, 1)}));
  CHECK(std::abs(mesh.measure() - 4.5) < 1e-14);
  for (const int axis : {0, 1}) CHECK(std::abs(mesh.curved_nodes(0).back()[axis] - bent(1, 1)[axis]) < 1e-15);
}

TEST_CASE("a refusal names the place, the cause and the way out") {
  const auto edited = [](const std::string& from, const std::string& to) {
    return parse(replaced(kVersion2, from, to));
  };
  CHECK_THROWS_WITH(edited("2.2 0 8", "4 0 8"), says("mesh.msh:2: MSH version 4 ") && says("-format msh41"));
  CHECK_THROWS_WITH(edited("2 2 2 7", "2 25 2 7"), says("mesh.msh:18: element type 25") && says("-order 4"));
  CHECK_THROWS_WITH(edited("3 2 2 7", "3 9 2 7"), says("types 2 and 9 are mixed"));
  CHECK_THROWS_WITH(edited("20 2 0", "20 2,5 0"), says("mesh.msh:11:") && says("'2,5'"));
  CHECK_THROWS_WITH(edited("20 2 0", "20 nan 0"), says("finite"));
  CHECK_THROWS_WITH(edited("20 2 0", "10 2 0"), says("node 10 is defined twice"));
  CHECK_THROWS_WITH(edited("10 40 30", "10 41 30"), says("element 3 uses node 41"));
  CHECK_THROWS_WITH(edited("10 40 30", "10 30 30"), says("element 3") && says("degenerate"));
  CHECK_THROWS_WITH(edited("$Elements\n3", "$Elements\n2"), says("mesh.msh:19: expected $EndElements"));
  CHECK_THROWS_WITH(parse(replaced(kGambit, "2 3 3 10", "2 2 8 10")), says("mesh.msh:14: element 2 (type 2"));
  CHECK_THROWS_WITH(parse(replaced(kGambit, "\n3 3 1\n", "\n3 3 4\n")), says("a face from 1 to 3"));
  CHECK_THROWS_WITH(parse("solid cube"), says("neither a Gmsh file nor a Gambit"));
  CHECK_THROWS_WITH(read_mesh("no/such.msh"), says("no/such.msh: cannot read"));
}

TEST_CASE("a count that the file cannot hold is refused before memory is taken") {
  CHECK_THROWS_WITH(parse(replaced(kVersion2, "$Nodes\n4", "$Nodes\n4000000000000")),
                    says("4000000000000 entries"));
  CHECK_THROWS_WITH(parse(replaced(kGambit, "         4 ", " 4000000000 ")), says("4000000000 entries"));
  CHECK_THROWS_WITH(parse(version_4<std::uint64_t>(Encoding::Binary, UINT64_MAX)), says("are announced"));
}

TEST_CASE("a file cut off anywhere is refused") {
  const std::string file = GENERATE(from_range(every_format()));
  for (std::size_t size = 0; size + 1 < file.size(); ++size) {
    CAPTURE(size);
    CHECK_THROWS_AS(parse(file.substr(0, size)), InputError);
  }
}
