#include <cmath>
#include <cstring>

#include <zlib.h>

#include <opflow/core/base/error.hpp>
#include <opflow/core/base/files.hpp>
#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/mesh/description.hpp>
#include <opflow/io/vtk/series.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

using namespace opflow;

namespace {

/// Also decodes several padded strings in a row.
std::string from_base64(std::string_view text) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  std::size_t bits = 0;
  int pending = 0;
  for (const char c : text) {
    bits = bits << 6 | (kDigits.find(c) & 63);
    pending = c == '=' ? 0 : pending + 6;
    if (pending < 8) continue;
    pending -= 8;
    bytes += static_cast<char>(bits >> pending);
  }
  return bytes;
}

template <class T>
std::vector<T> read_array(const std::string& xml, const std::string& name) {
  const std::size_t start = xml.find('>', xml.find("Name=\"" + name + "\"")) + 1;
  REQUIRE(start > 0);
  const std::string bytes = from_base64(xml.substr(start, xml.find('<', start) - start));
  // The header: the number of blocks, their size, that of a shorter last one, and each one's packed size.
  const auto header = [&](std::size_t i) {
    std::uint64_t value = 0;
    std::memcpy(&value, &bytes.at(8 * i), 8);
    return value;
  };
  std::vector<T> values;
  const auto* packed = reinterpret_cast<const Bytef*>(bytes.data()) + 8 * (3 + header(0));
  for (std::size_t block = 0; block < header(0); packed += header(3 + block++)) {
    uLongf size = block + 1 == header(0) && header(2) > 0 ? header(2) : header(1);
    const std::size_t first = values.size();
    values.resize(first + size / sizeof(T));
    REQUIRE(uncompress(reinterpret_cast<Bytef*>(&values[first]), &size, packed, header(3 + block)) == Z_OK);
  }
  return values;
}

/// The reference simplex, scaled so that its equally spaced points have whole coordinates.
Mesh simplex(int dimension, double order) {
  MeshDescription mesh{.dimension = dimension,
                       .vertices = {{0, 0, 0}, {order, 0, 0}, {0, order, 0}, {0, 0, order}}};
  for (int k = 0; k <= dimension; ++k) mesh.elements.push_back(k);
  return Mesh(mesh);
}

double quartic(const Point& p) { return std::pow(p[0] - 2 * p[1] + p[2] / 3, 4) + p[0] * p[2]; }

/// The vector (quartic, y) at the nodes of order 4.
NodalArray sample(const Mesh& mesh) {
  const Matrix& nodes = reference_element(mesh.dimension(), 4).barycentric;
  NodalArray array{"u", Shape{2}, {}};
  for (std::int64_t element = 0; element < mesh.element_count(); ++element) {
    for (int i = 0; i < nodes.rows; ++i) {
      Point p{};
      for (int k = 0; k < nodes.columns; ++k)
        for (int axis = 0; axis < 3; ++axis) p[axis] += nodes(i, k) * mesh.vertex(element, k)[axis];
      array.values.push_back(quartic(p));
      array.values.push_back(p[1]);
    }
  }
  return array;
}

/// "time file" for each entry of a folder's list.
std::vector<std::string> entries(const std::filesystem::path& folder) {
  const std::string text = read_file(folder / "solution.pvd");
  const auto attribute = [&](const std::string& name, std::size_t from) {
    const std::size_t start = text.find(name + "=\"", from) + name.size() + 2;
    return text.substr(start, text.find('"', start) - start);
  };
  std::vector<std::string> found;
  for (auto at = text.find("<DataSet"); at != std::string::npos; at = text.find("<DataSet", at + 1)) {
    found.push_back(attribute("timestep", at) + " " + attribute("file", at));
    CHECK(std::filesystem::exists(folder / attribute("file", at)));
  }
  return found;
}

}  // namespace

TEST_CASE("a cell's points are in VTK's order") {
  // What GetParametricCoords() of VTK 9.7's cells gives, times the order.
  const auto [dimension, order, type, expected] = GENERATE(table<int, int, int, std::string>(
      {{1, 4, 68, "000 400 100 200 300 "},
       {2, 5, 69, "000 500 050 100 200 300 400 410 320 230 140 040 030 020 010 110 310 130 210 220 120 "},
       {3, 4, 71,
        "000 400 040 004 100 200 300 310 220 130 030 020 010 001 002 003 301 202 103 031 022 013 "
        "101 201 102 121 112 211 011 012 021 110 120 210 111 "}}));
  const std::string xml = vtu(simplex(dimension, order), order, {});
  std::string found;
  int count = 0;
  for (const double x : read_array<double>(xml, "Points"))
    found += std::to_string(std::lround(x)) + (++count % 3 == 0 ? " " : "");
  CHECK(found == expected);
  CHECK(read_array<std::uint8_t>(xml, "types").at(0) == type);
}

TEST_CASE("a polynomial of the element's order is resampled exactly") {
  // The last mesh fills several compressed blocks.
  const Mesh mesh = box_mesh({.cells = GENERATE(values<std::vector<int>>({{3}, {2, 3}, {4, 4, 5}}))});
  const std::string xml = vtu(mesh, 4, std::array{sample(mesh)});
  const auto points = read_array<double>(xml, "Points");
  const auto u = read_array<double>(xml, "u");
  const std::int64_t count = mesh.element_count() * reference_element(mesh.dimension(), 4).nodes;
  REQUIRE(std::ssize(points) == 3 * count);
  REQUIRE(u.size() == points.size());
  double error = 0;
  for (std::size_t i = 0; i < u.size(); i += 3) {
    const Point p{points[i], points[i + 1], points[i + 2]};
    error += std::abs(u[i] - quartic(p)) + std::abs(u[i + 1] - p[1]) + std::abs(u[i + 2]);
  }
  CHECK(error / count < 1e-14);
  CHECK(read_array<std::int64_t>(xml, "offsets").back() == count);
  CHECK(read_array<std::int64_t>(xml, "connectivity").back() == count - 1);
}

TEST_CASE("an array's name stays text, and its size is checked") {
  const Mesh mesh = simplex(1, 1);
  CHECK_THAT(vtu(mesh, 1, std::array{NodalArray{"<\"ρ\"&>\n", {}, {1, 2}}}),
             says("Name=\"&#60;&#34;ρ&#34;&#38;&#62;&#10;\""));
  CHECK_THROWS_WITH(vtu(mesh, 1, std::array{NodalArray{"p", {}, {1, 2, 3}}}),
                    says("p: the array has 3 values, not 2"));
}

TEST_CASE("a series lists each time once, with all its digits") {
  const test::ScratchFolder scratch;
  const std::filesystem::path folder = scratch.path() / "new" / "out";
  const Mesh mesh = simplex(1, 1);
  VtkSeries series(folder);
  for (const double time : {0.0, 8e6, 8e6, 8e6 + 0.1}) series.add(time, mesh, 1, {});
  CHECK(entries(folder) == std::vector<std::string>{"0 solution-00000.vtu", "8000000 solution-00001.vtu",
                                                    "8000000.1 solution-00002.vtu"});

  series.add(0.1 + 0.2, mesh, 1, {});
  CHECK(entries(folder) ==
        std::vector<std::string>{"0 solution-00000.vtu", "0.30000000000000004 solution-00001.vtu"});

  VtkSeries(folder).add(5, mesh, 1, {});
  CHECK(entries(folder) == std::vector<std::string>{"5 solution-00000.vtu"});
}

TEST_CASE("a folder that cannot be made is an error") {
  const test::ScratchFolder scratch;
  CHECK_THROWS_AS(VtkSeries(scratch.write("file", "") / "out"), RunError);
}
