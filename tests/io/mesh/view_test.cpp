#include <opflow/io/mesh/view.hpp>

#include <algorithm>
#include <cmath>

#include <opflow/core/base/files.hpp>
#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/mesh/points.hpp>
#include <opflow/io/mesh/parse_mesh.hpp>
#include <opflow/io/mesh/read_mesh.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

using namespace opflow;
using namespace opflow::points;

namespace {

using Values = std::vector<double>;

const std::string kFormat = "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n";

/// The rectangle [0, 2] x [0, 1]. Triangle 3 is clockwise, and listed again as 9 for a second group.
const std::string kRectangle = kFormat + R"($Nodes
4
10 0 0 0
20 2 0 0
40 0 1 0
30 2 1 0
$EndNodes
$Elements
4
1 1 2 5 1 10 40
3 2 2 7 1 10 40 30
2 2 2 7 1 10 20 30
9 2 2 8 1 10 40 30
$EndElements
)";

/// `records` has a line for each node or element.
std::string section(const std::string& kind, int components, const std::string& records, int step = 0) {
  return "$" + kind + "\n1\n\"sound speed\"\n1\n0.5\n3\n" + std::to_string(step) + "\n" +
         std::to_string(components) + "\n" + std::to_string(std::ranges::count(records, '\n')) + "\n" +
         records + "$End" + kind + "\n";
}

const std::string kLinear = section("NodeData", 1, "10 0\n20 2\n30 5\n40 3\n");  // x + 3 y

const Mesh& rectangle() {
  static const Mesh mesh = parse_mesh(kRectangle, "mesh.msh");
  return mesh;
}

View view_of(const std::string& sections, std::optional<int> step = {}) {
  return parse_view(rectangle(), kRectangle + sections, {"data.msh", "sound speed", step});
}

/// The largest error at the nodes of order 5, against a function of the position and the element's index in
/// the file.
template <class Expected>
double error(const View& view, const Mesh& mesh, Expected expected) {
  Values exact;
  for (std::int64_t element = 0; element < mesh.element_count(); ++element) {
    const Matrix& nodes = reference_element(mesh.shape(element), 5).points;
    for (int i = 0; i < nodes.rows; ++i) {
      Point p{};
      for (int k = 0; k < nodes.columns; ++k) p = p + nodes(i, k) * mesh.vertex(element, k);
      for (const double entry : expected(p, mesh.original_index(element))) exact.push_back(entry);
    }
  }
  const Values found = view.values(5);
  REQUIRE(found.size() == exact.size());
  double largest = 0;
  for (std::size_t i = 0; i < found.size(); ++i) largest = std::max(largest, std::abs(found[i] - exact[i]));
  return largest;
}

Values linear(const Point& p, std::int64_t /*element*/) { return {p[0] + 3 * p[1]}; }

}  // namespace

TEST_CASE("views that Gmsh saved on high-order elements give their polynomial") {
  // Each holds x^2 + 2y + 3xz, alone or with y as a vector's second entry.
  const std::string name =
      GENERATE("segments_22_binary", "segments_scheme_41", "tetrahedron_41_binary", "tetrahedron_scheme_41");
  const std::filesystem::path file = OPFLOW_MESH_SEEDS "/" + name + ".msh";
  CAPTURE(name);
  const Mesh mesh = read_mesh(file);
  CHECK(error(read_view(mesh, {file, "v"}), mesh, [&](const Point& p, std::int64_t) {
          const double first = p[0] * p[0] + 2 * p[1] + 3 * p[0] * p[2];
          return name == "tetrahedron_41_binary" ? Values{first, p[1], 0} : Values{first};
        }) < 1e-10);  // Gmsh places nodes to about 1e-12
}

TEST_CASE("views that Gmsh saved give their polynomial on every shape, also where it is turned over") {
  // Each holds x^2 + 2y + 3xz + y^2 on elements of order 2, of which the quadrilateral is not affine.
  const std::string name = GENERATE("polygons_scheme_22", "solids_scheme_41", "solids_node_data_41");
  const std::filesystem::path file = OPFLOW_MESH_SEEDS "/" + name + ".msh";
  CAPTURE(name);
  const Mesh mesh = read_mesh(file);
  REQUIRE(std::ssize(mesh.blocks()) == (mesh.dimension() == 2 ? 2 : 4));
  const auto quadratic = [](const Point& p, std::int64_t) {
    return Values{p[0] * p[0] + 2 * p[1] + 3 * p[0] * p[2] + p[1] * p[1]};
  };
  CHECK(error(read_view(mesh, {file, "v"}), mesh, quadratic) < 1e-10);

  // Without their scheme, the values are those at the nodes.
  std::string contents = read_file(file);
  if (const std::size_t scheme = contents.find("INTERPOLATION_SCHEME"); scheme != std::string::npos) {
    contents[scheme] = '_';
    CHECK(error(parse_view(mesh, contents, {"", "v"}), mesh, quadratic) < 1e-10);
  }
}

TEST_CASE("each shape of a mixture has its own number of values") {
  const std::string nodes = kFormat + "$Nodes\n5\n1 0 0 0\n2 1 0 0\n3 1 1 0\n4 0 1 0\n5 2 0 0\n$EndNodes\n";
  const std::string mixture = nodes + "$Elements\n2\n7 3 0 1 4 3 2\n8 2 0 2 5 3\n$EndElements\n";
  const Mesh mesh = parse_mesh(mixture, "mesh.msh");
  const auto view = [&](const std::string& sections, const std::string& numbering) {
    return parse_view(mesh, numbering + sections, {"data.msh", "sound speed"});
  };
  // The triangle comes first in the mesh.
  CHECK(view(section("ElementData", 1, "7 70\n8 80\n"), mixture).values(2) == Values{80, 70});
  CHECK(error(view(section("ElementNodeData", 1, "7 4 0 3 5 1\n8 1 9\n"), mixture), mesh,
              [](const Point& p, std::int64_t element) {
                return Values{element == 0 ? p[0] + 3 * p[1] + p[0] * p[1] : 9};
              }) < 1e-14);

  // Gmsh writes empty matrices for a shape that it has no basis for.
  const std::string unschemed =
      "$InterpolationScheme\n\"s\"\n1\n4\n2\n0 0\n0 0\n$EndInterpolationScheme\n"
      "$ElementNodeData\n2\n\"sound speed\"\n\"s\"\n0\n3\n0\n1\n2\n7 4 0 3 4 1\n8 3 1 2 "
      "4\n$EndElementNodeData\n";
  CHECK(error(view(unschemed, mixture), mesh, linear) < 1e-14);

  CHECK_THROWS_WITH(view(section("ElementNodeData", 1, "7 3 0 0 0\n8 3 0 0 0\n"), mixture),
                    says("3 values an element, which fit no quadrilateral"));
  CHECK_THROWS_WITH(view(section("ElementData", 1, "7 70\n8 80\n"),
                         nodes + "$Elements\n2\n7 2 0 1 4 3\n8 2 0 2 5 3\n$EndElements\n"),
                    says("another mesh: its element 7 is a triangle, not a quadrilateral"));
}

TEST_CASE("values follow their nodes when an element is turned over") {
  CHECK(view_of(kLinear).type() == Type(Domain::volume(), Shape{}));
  CHECK(error(view_of(kLinear), rectangle(), linear) < 1e-14);

  // x y on one triangle and x y + 10 on the other, at the nodes of order 2, and something on the boundary.
  const View jumping =
      view_of(section("ElementNodeData", 1, "1 2 7 7\n9 6 0 0 2 0 1 0.5\n2 6 10 10 12 10 11 10.5\n"));
  CHECK(error(jumping, rectangle(), [](const Point& p, std::int64_t element) {
          return Values{p[0] * p[1] + 10.0 * static_cast<double>(element)};
        }) < 1e-13);
}

TEST_CASE("element data has one value an element") {
  const View view = view_of(section("ElementData", 1, "2 20\n3 30\n9 30\n"));
  CHECK(view.type() == Type(Domain::element(), Shape{}));
  CHECK(view.values(3) == (rectangle().original_index(0) == 0 ? Values{30, 20} : Values{20, 30}));
}

TEST_CASE("vectors and tensors lose a third dimension only if it is zero") {
  const auto same_on_both = [](int components, const std::string& entries) {
    return view_of(section("ElementData", components, "2 " + entries + "\n3 " + entries + "\n"));
  };
  CHECK(same_on_both(3, "1 2 0").values(1) == Values{1, 2, 1, 2});
  CHECK(same_on_both(3, "1 2 3").type().shape == Shape{3});
  CHECK(same_on_both(9, "1 2 0 3 4 0 0 0 0").values(1) == Values{1, 2, 3, 4, 1, 2, 3, 4});
  CHECK(same_on_both(9, "1 2 0 3 4 0 0 0 0").type().shape == Shape{2, 2});
  CHECK(same_on_both(9, "1 2 0 3 4 0 0 5 0").type().shape == Shape{3, 3});
}

TEST_CASE("a view may be in a file of its own, in parts, and have several steps") {
  const test::ScratchFolder folder;
  DataSource source{folder.write("data.msh", kFormat + kLinear), "sound speed"};
  CHECK_THROWS_WITH(read_view(rectangle(), source), says("data.msh: the file has no mesh"));
  source.mesh_file = folder.write("mesh.msh", kRectangle);
  CHECK(error(read_view(rectangle(), source), rectangle(), linear) < 1e-14);

  std::string from_windows = "\xef\xbb\xbf";
  for (const char c : kFormat + kLinear) from_windows += c == '\n' ? "\r\n" : std::string{c};
  folder.write("data.msh", from_windows);
  CHECK(error(read_view(rectangle(), source), rectangle(), linear) < 1e-14);

  const std::string steps = section("NodeData", 1, "10 0\n20 2\n", 4) + section("NodeData", 1, "10 1\n", 1) +
                            section("NodeData", 1, "20 2\n30 5\n40 3\n", 4);
  CHECK(error(view_of(steps, 4), rectangle(), linear) < 1e-14);
  CHECK_THROWS_WITH(view_of(steps), says("has 2 time steps") && says("first is 1 and its last 4"));
  CHECK_THROWS_WITH(view_of(steps, 2), says("no time step 2"));
}

TEST_CASE("a view that does not fit its mesh is refused") {
  CHECK_THROWS_WITH(view_of(section("NodeData", 1, "10 0\n20 2\n40 3\n")),
                    says("data.msh: the view 'sound speed' has no value for node 30"));
  CHECK_THROWS_WITH(view_of(section("ElementData", 1, "3 0\n")), says("no value for element 2"));
  CHECK_THROWS_WITH(view_of(section("ElementData", 1, "2 0\n3 0\n9 1\n")), says("two values for element 9"));
  CHECK_THROWS_WITH(view_of(section("ElementData", 1, "2 0\n3 nan\n")), says("data.msh:28: a value is nan"));
  CHECK_THROWS_WITH(view_of(section("NodeData", 1, "11 0\n")), says("another mesh") && says("no node 11"));
  CHECK_THROWS_WITH(view_of(section("ElementNodeData", 1, "3 3 0 0 0\n2 1 0\n")),
                    says("1 values for element 2"));
  CHECK_THROWS_WITH(view_of(section("ElementNodeData", 1, "3 4000000000 0\n")), says("4000000000 entries"));
  CHECK_THROWS_WITH(view_of(kLinear + section("ElementData", 1, "")), says("two different views"));
  CHECK_THROWS_WITH(view_of(""), says("no $NodeData"));

  const std::string file = kRectangle + kLinear;
  CHECK_THROWS_WITH(parse_view(rectangle(), file, {"", "sound sped"}), says("'sound speed'"));
  CHECK_THROWS_WITH(parse_view(box_mesh({.cells = {2, 1}}), file, {"", "sound speed"}),
                    says("2 elements in 2-D, not 4"));
  CHECK_THROWS_WITH(parse_view(box_mesh({.cells = {1, 1}}), file, {"", "sound speed"}),
                    says("lies elsewhere"));
}
