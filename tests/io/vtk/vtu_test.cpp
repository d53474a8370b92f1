// What the real VTK library finds in the files.
#include <opflow/io/vtk/vtu.hpp>

#include <iterator>
#include <numeric>
#include <sstream>

#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/element/simplex.hpp>
#include <opflow/core/mesh/curved.hpp>
#include <opflow/core/mesh/geometry.hpp>
#include <opflow/io/vtk/vtk.hpp>

#include "support/catch.hpp"
#include "support/curved.hpp"
#include "support/files.hpp"
#include "support/python.hpp"
#include "support/shapes.hpp"
#include "support/solving.hpp"

using namespace opflow;

namespace {

/// By name, then cell: the entries at a point inside it.
using Samples = std::map<std::string, std::vector<std::vector<double>>>;

std::vector<Samples> sample(const std::vector<std::string>& files) {
  std::vector<Samples> samples(files.size());
  std::istringstream lines(test::run_python("io/vtk/sample.py", files));
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::size_t file = 0;
    std::string name;
    words >> file >> name;
    std::vector<double>& entries = samples.at(file)[name].emplace_back();
    for (double entry = 0; words >> entry;) entries.push_back(entry);
  }
  return samples;
}

/// The largest error of an array against a function of the position.
template <class Expected>
double error(const Samples& samples, const std::string& name, Expected expected) {
  double largest = 0;
  for (std::size_t cell = 0; cell < samples.at("position").size(); ++cell) {
    const std::vector<double>& p = samples.at("position")[cell];
    largest = std::max(largest, test::distance(samples.at(name).at(cell), expected(p[0], p[1], p[2])));
  }
  return largest;
}

std::string write(const State& state, const std::filesystem::path& folder, const VtkOptions& options = {}) {
  const Observer observer = vtk(folder, {}, options);
  observer.on_output(state);
  observer.on_end();
  return folder / "solution-00000.vtu";
}

Point bent(const Point& p) {
  return {p[0] + p[1] * p[1] / 5, p[1] + p[0] * p[0] / 7, p[2] + p[0] * p[2] / 4};
}

/// The reference simplex, bent.
Mesh bent_simplex(int dimension) {
  MeshDescription mesh{.dimension = dimension, .geometric_order = 2};
  for (const LatticePoint& p : simplex_lattice(dimension, 1)) {
    mesh.elements.push_back(static_cast<std::int32_t>(mesh.vertices.size()));
    mesh.vertices.push_back(bent({1.0 * p[1], 1.0 * p[2], 1.0 * p[3]}));
  }
  for (const LatticePoint& p : simplex_lattice(dimension, 2))
    mesh.curved_nodes.push_back(bent({p[1] / 2.0, p[2] / 2.0, p[3] / 2.0}));
  return Mesh(mesh);
}

using Values = std::vector<double>;

/// By file, then cell: the area or volume that VTK finds.
std::vector<Values> measure(const std::vector<std::string>& files) {
  std::vector<Values> measures;
  std::istringstream lines(test::run_python("io/vtk/measure.py", files));
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    measures.emplace_back(std::istream_iterator<double>(words), std::istream_iterator<double>());
  }
  REQUIRE(measures.size() == files.size());
  return measures;
}

/// Of that degree, and unlike any of its mirror images.
double skewed_power(double x, double y, double z, int degree) {
  return std::pow((x - 2 * y + z / 3) / 2, degree);
}

/// A file with skewed_power() as "p", and each element's measure as "measure".
std::string file_of_power(const Mesh& mesh, int order, int degree) {
  Values powers, measures;
  for (const ElementBlock& block : mesh.blocks()) {
    const Matrix& nodes = element_of(mesh, block.shape, order).points;
    const CurvedMap map(block.shape, mesh.geometric_order(), nodes);
    for (std::int64_t e = block.first; e < block.end; ++e) {
      const Corners corners = corners_of(mesh, e);
      const auto given = mesh.geometric_order() > 1 ? mesh.curved_nodes(e) : std::span(corners);
      for (int i = 0; i < nodes.rows; ++i) {
        const auto [x, y, z] = map.at(given, i).position;
        powers.push_back(skewed_power(x, y, z, degree));
      }
      measures.push_back(element_measure(mesh, e));
    }
  }
  const std::vector<VtuArray> arrays{{"p", {DType::Float64, Domain::volume(), Shape{}}, powers},
                                     {"measure", {DType::Float64, Domain::element(), Shape{}}, measures}};
  return VtuGrid(mesh, order).file(arrays);
}

}  // namespace

TEST_CASE("VTK interpolates a polynomial of the element's order exactly") {
  if (!test::has_python()) return;
  const test::ScratchFolder scratch;
  // The tetrahedra of order 4 fill several compressed blocks.
  const std::vector<std::array<int, 3>> cases{{1, 1, 3}, {1, 4, 3}, {2, 1, 2}, {2, 4, 2}, {2, 8, 2},
                                              {3, 1, 1}, {3, 2, 1}, {3, 3, 1}, {3, 4, 6}, {3, 7, 1}};
  std::vector<std::string> files;
  for (const auto& [dimension, order, cells] : cases) {
    const Discretization dg(test::rough_box(dimension, cells), order, test::on_host());
    const Expr s = x() - (dimension > 1 ? 2 * y() : 0) + (dimension > 2 ? z() / 3 : 0);
    files.push_back(write(State(dg, {{"s", s}, {"p", pow(s / 2, order)}}),
                          scratch.path() / std::to_string(files.size())));
  }
  const std::vector<Samples> found = sample(files);
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const int dimension = cases[i][0], order = cases[i][1];
    CAPTURE(dimension, order);
    CHECK(std::ssize(found[i].at("p")) == test::rough_box(dimension, cases[i][2]).element_count());
    CHECK(error(found[i], "p", [&](double x, double y, double z) {
            return Values{std::pow((x - 2 * y + z / 3) / 2, order)};
          }) < 1e-12);
  }
}

TEST_CASE("VTK finds the polynomials and the measures of every shape") {
  if (!test::has_python()) return;
  using enum test::Cells;
  const test::ScratchFolder scratch;
  // The last mixture fills several compressed blocks, which cut elements in two.
  const std::vector<std::tuple<test::Cells, int, int>> cases{{Mixed2, 1, 2}, {Mixed2, 2, 2}, {Mixed2, 8, 2},
                                                             {Mixed3, 1, 2}, {Mixed3, 2, 2}, {Mixed3, 3, 2},
                                                             {Mixed3, 7, 2}, {Mixed3, 5, 4}};
  std::vector<Mesh> meshes;
  std::vector<std::string> files;
  for (const auto& [kind, order, cells] : cases) {
    meshes.push_back(test::sample_mesh({.kind = kind, .cells = cells}));
    files.push_back(
        scratch.write(std::to_string(files.size()) + ".vtu", file_of_power(meshes.back(), order, order)));
  }
  const std::vector<Values> measures = measure(files);
  for (std::size_t i = 0; const Samples& found : sample(files)) {
    const Mesh& mesh = meshes[i];
    const Values& of_cells = measures[i];
    const int order = std::get<1>(cases[i++]);
    CAPTURE(mesh.dimension(), order);
    CHECK(error(found, "p",
                [&](double x, double y, double z) { return Values{skewed_power(x, y, z, order)}; }) < 1e-12);

    // Cells go like elements, and a pyramid has two.
    Values written, measured, expected;
    for (std::int64_t e = 0; e < mesh.element_count(); ++e) {
      const int cells = mesh.shape(e) == ElementShape::pyramid() ? 2 : 1;
      for (int k = 0; k < cells; ++k) {
        const std::size_t cell = expected.size();
        written.push_back(found.at("measure").at(cell).at(0));
        measured.push_back(cells * of_cells.at(cell));
        expected.push_back(element_measure(mesh, e));
      }
    }
    CHECK(found.at("p").size() == expected.size());
    CHECK(written == expected);
    CHECK(test::distance(measured, expected) < 1e-13);
  }
}

TEST_CASE("elements of every shape keep their form where they are not affine") {
  if (!test::has_python()) return;
  const test::ScratchFolder scratch;
  std::vector<std::string> files;
  for (const test::Cells kind : {test::Cells::Mixed2, test::Cells::Mixed3})
    for (const test::Form form : {test::Form::General, test::Form::Curved})
      files.push_back(scratch.write(std::to_string(files.size()) + ".vtu",
                                    file_of_power(test::sample_mesh({kind, form}), 4, 1)));
  for (const Samples& found : sample(files)) {
    CHECK(error(found, "p", [](double x, double y, double z) { return Values{skewed_power(x, y, z, 1)}; }) <
          1e-13);
  }
  // The cells fill the unit box. VTK measures a cell by flat pieces, which errs a little.
  for (const Values& measures : measure(files)) {
    CHECK(std::ranges::min(measures) > 0);
    CHECK(std::reduce(measures.begin(), measures.end()) == Approx(1).epsilon(1e-3));
  }
}

TEST_CASE("derived scalars, vectors, tensors and values by element reach VTK") {
  if (!test::has_python()) return;
  const test::ScratchFolder scratch;
  const Expr u = input("u");
  const VtkOptions options{.derived = {{"<\"ρ\"&>", input("c") * div(u) + t()},
                                       {"slopes", grad(u)},
                                       {"on_grid", on_quadrature(u[1] * u[1], 6)},
                                       {"area", element_volume()},
                                       {"total", integral(u)}},
                           .arguments = {{"c", 3.0}}};
  std::vector<std::string> files;
  for (const DiscretizationOptions& backend :
       {test::on_host(), test::backends({""}, DType::Float32).back()}) {
    const Discretization dg(box_mesh({.cells = {2, 1}}), 2, backend);
    files.push_back(write(State(dg, {{"p", 1}, {"u", stack({x() * y(), 2 * y()})}}, {}, /*time=*/0.5),
                          scratch.path() / std::to_string(files.size()), options));
  }
  double tolerance = 1e-13;
  for (const Samples& found : sample(files)) {
    CHECK(error(found, "u", [](double x, double y, double) { return Values{x * y, 2 * y, 0}; }) < tolerance);
    CHECK(error(found, "<\"ρ\"&>", [](double, double y, double) { return Values{3 * y + 6.5}; }) < tolerance);
    CHECK(error(found, "slopes",
                [](double x, double y, double) { return Values{y, x, 0, 0, 2, 0, 0, 0, 0}; }) < tolerance);
    CHECK(error(found, "on_grid", [](double, double y, double) { return Values{4 * y * y}; }) < tolerance);
    CHECK(error(found, "area", [](double, double, double) { return Values{0.25}; }) < tolerance);
    CHECK(error(found, "total", [](double, double, double) { return Values{0.25, 1, 0}; }) < tolerance);
    tolerance = 1e-4;  // float32
  }
}

TEST_CASE("an array without a name, which VTK cannot read, is refused") {
  const test::ScratchFolder scratch;
  const State state({box_mesh({.cells = {1}}), 1, test::on_host()}, {{"p", 1}});
  CHECK_THROWS_WITH(write(state, scratch.path(), {.derived = {{"", x()}}}), says("has no name"));
}

TEST_CASE("curved elements are written curved, also under a solution of lower order") {
  if (!test::has_python()) return;
  const test::ScratchFolder scratch;
  std::vector<std::string> files;
  for (const int dimension : {2, 3}) {
    for (const int order : {1, 4}) {
      // The field is each node's place in the reference simplex.
      const Matrix& nodes = reference_element(default_shape(dimension), order).points;
      Values places;
      for (int i = 0; i < nodes.rows; ++i)
        for (int k = 1; k <= 3; ++k) places.push_back(k <= dimension ? nodes(i, k) : 0);
      const VtuArray array{"place", {DType::Float64, Domain::volume(), Shape{3}}, places};
      files.push_back(scratch.write(std::to_string(files.size()) + ".vtu",
                                    VtuGrid(bent_simplex(dimension), order).file({&array, 1})));
    }
  }
  for (const Samples& found : sample(files)) {
    const Values& place = found.at("place").at(0);
    const Point expected = bent({place[0], place[1], place[2]});
    CHECK(test::distance(found.at("position").at(0), {expected.begin(), expected.end()}) < 1e-14);
  }
}

TEST_CASE("a run on a disk writes its fields where they are, up to the curved rim") {
  if (!test::has_python()) return;
  const test::ScratchFolder scratch;
  // The elements are cubic maps, so order 3 holds linear functions of the position exactly.
  const Expr p = input("p");
  State state({test::disk(2, 3), 3, test::on_host()}, {{"p", x() + 2 * y()}});
  Stepper(rk4(), {{"p", y()}}, 0.25)
      .advance(state, 0.5, {vtk(scratch.path(), {}, {.derived = {{"slope", grad(p)}}})});
  const Samples found = sample({scratch.path() / "solution-00001.vtu"}).at(0);
  CHECK(found.at("p").size() == 24);
  CHECK(error(found, "p", [](double x, double y, double) { return Values{x + 2.5 * y}; }) < 1e-13);
  CHECK(error(found, "slope", [](double, double, double) { return Values{1, 2.5, 0}; }) < 1e-11);
}

TEST_CASE("on a curved boundary of any shape, VTK finds the values, their slopes and the normal") {
  if (!test::has_python()) return;
  const test::ScratchFolder scratch;
  const Expr u = input("u");
  std::vector<std::string> files;
  for (const test::Cells kind : {test::Cells::Mixed2, test::Cells::Mixed3}) {
    const Discretization dg(Mesh(test::image_of(test::describe({kind}), bent, 2)), 3, test::on_host());
    const State state(dg, {{"u", complex(x() + 2 * y(), -x())}});
    const NamedExprs derived{{"n", normal()}, {"slope", real(dot(grad(u), normal()))}};
    for (const Group& side : dg.mesh().boundaries())
      files.push_back(write(state, scratch.path() / std::to_string(files.size()) / side.name,
                            {.derived = derived, .boundary = side.name}));
  }
  const std::vector<Samples> found = sample(files);
  for (std::size_t i = 0; i < files.size(); ++i) {
    CAPTURE(files[i]);
    CHECK(error(found[i], "real(u)", [](double x, double y, double) { return Values{x + 2 * y}; }) < 1e-12);
    CHECK(error(found[i], "imag(u)", [](double x, double, double) { return Values{-x}; }) < 1e-12);
    if (files[i].find("/ymax/") == std::string::npos) continue;
    // That side is y = 1 + (x - 1/5)² / 7. Its normal is no polynomial.
    const auto outward = [](double x, double, double) {
      const double angle = std::atan(2 * (x - 0.2) / 7);
      return Values{-std::sin(angle), std::cos(angle), 0};
    };
    CHECK(error(found[i], "n", outward) < 1e-5);
    CHECK(error(found[i], "slope", [&](double x, double y, double z) {
            return Values{outward(x, y, z)[0] + 2 * outward(x, y, z)[1]};
          }) < 1e-5);
  }
}
