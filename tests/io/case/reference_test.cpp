// Tables of discrete solutions, computed with the codes of Hesthaven and Warburton's "Nodal Discontinuous
// Galerkin Methods". The tag [all-rows] runs every row; OPFLOW_DEVICE and OPFLOW_MAPPING choose where.
#include <set>

#include "cases.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

using Row = std::map<std::string, std::string>;

struct Table {
  std::string csv;
  std::string case_file;
  /// The table's names for the components of the case's fields, in their order.
  std::vector<std::string> components;
};

const Table kAdvectionTable{"advection1d.csv", "advection1d.toml", {"u"}};
const Table kMaxwell2d{"maxwell2d.csv", "maxwell2d.toml", {"Hx", "Hy", "Ez"}};
const Table kMaxwell3d{"maxwell3d.csv", "maxwell3d.toml", {"Hx", "Hy", "Hz", "Ex", "Ey", "Ez"}};
const Table kVortex{"euler2d.csv", "vortex2d.toml", {"rho", "rhou", "rhov", "E"}};

Overrides overrides_for(const Row& row, const std::filesystem::path& shared) {
  Overrides overrides{"mesh.order=" + row.at("order"), "time.dt=" + row.at("dt"),
                      "time.steps=" + row.at("steps")};
  if (!row.contains("mesh")) {
    overrides.push_back("mesh.box.cells=[" + row.at("elements") + "]");
    return overrides;
  }
  overrides.push_back("mesh.file=" + (shared / "reference/meshes" / row.at("mesh")).string());
  if (row.contains("x0")) overrides.push_back("let.x0=" + row.at("x0"));
  if (row.at("mesh") == "cubeK268.msh")  // This cube is half the size of the case's.
    overrides.insert(overrides.end(), {"let.w=pi * sqrt(3)", "let.s=sin(pi * ([x, y, z] + 0.5))",
                                       "let.c=cos(pi * ([x, y, z] + 0.5))"});
  return overrides;
}

/// The norm and the error of each component, named like the table's columns.
Operator columns(const Table& table, const Simulation& simulation) {
  NamedExprs results;
  for (std::size_t f = 0; f < simulation.state().fields().size(); ++f) {
    const Shape& shape = simulation.state().fields()[f].second;
    const Expr field = simulation.problem().impl().law.fields[f];
    const Expr error = field - simulation.problem().impl().exact.at(f).second;
    for (int i = 0; i < shape.size(); ++i) {
      const std::string& name = table.components.at(results.size() / 2);
      results.emplace_back("norm_" + name, norm(shape.rank() == 0 ? field : field[i]));
      results.emplace_back("error_" + name, norm(shape.rank() == 0 ? error : error[i]));
    }
  }
  return Operator(results);
}

void check_row(const Table& table, const Row& row, const std::filesystem::path& shared,
               const Device& device) {
  const Overrides overrides = overrides_for(row, shared);
  CAPTURE(table.csv, overrides, device.name());
  Simulation simulation(load_case(shared / "cases" / table.case_file, overrides), device);
  simulation.run();
  CHECK(simulation.problem().mesh().element_count() == std::stoll(row.at("elements")));
  CHECK(simulation.state().time() == Approx(std::stod(row.at("final_time"))).epsilon(1e-14));

  const Fields computed =
      simulation.state().evaluate(columns(table, simulation), simulation.problem().parameters());
  for (const std::string& component : table.components) {
    // A small error is a difference of numbers as large as the norm, so the norm sets the tolerance of both.
    const double tolerance = 1e-11 * std::max(1.0, std::stod(row.at("norm_" + component)));
    for (const std::string& column : {"norm_" + component, "error_" + component}) {
      CAPTURE(column);
      CHECK(std::abs(computed.at(column).value() - std::stod(row.at(column))) <= tolerance);
    }
  }
}

/// Checks the rows with the given numbers, counted from 0, or all of them.
void check_rows(const Table& table, const Device& device, const std::vector<std::size_t>& sample = {}) {
  const auto shared = shared_path("");
  if (!shared) return;
  const std::vector<Row> rows = read_csv(*shared / "reference" / table.csv);
  REQUIRE_FALSE(rows.empty());
  for (const std::size_t number : sample) check_row(table, rows.at(number), *shared, device);
  if (sample.empty())
    for (const Row& row : rows) check_row(table, row, *shared, device);
}

void check_on_opencl(const Table& table, const std::vector<std::size_t>& sample) {
  if (Device::preferred().kind() == Device::Kind::Host)
    std::puts("skipped: the preferred device is not an OpenCL device");
  else
    check_rows(table, Device::preferred(), sample);
}

const std::string kPoisson = R"toml(
equation = { model = "poisson", viscous_scheme = "ip" }
model.source = "2 * pi^2 * sin(pi * x) * sin(pi * y)"
exact.u = "sin(pi * x) * sin(pi * y) + exp(x) * cos(y)"
boundary.wall = "exact"
steady = { solver = "cg", preconditioner = "block_jacobi", tolerance = 1e-13, max_iterations = 50000 }
)toml";

/// Returns the larger deviation of the two figures, on the scale of the tolerance.
double poisson_deviation(const Row& row, const std::filesystem::path& shared, const Device& device) {
  const Overrides overrides{"mesh.file=" + (shared / "reference/meshes" / row.at("mesh")).string(),
                            "mesh.order=" + row.at("order"), "equation.penalty=" + row.at("penalty_C")};
  Simulation simulation(Case(load(kPoisson, overrides)), device);
  simulation.run();
  const Measurements measured = simulation.measure();
  const double norm = std::stod(row.at("norm_u"));
  return std::max(std::abs(measured.norm.at(0).second - norm),
                  std::abs(measured.error.at(0).second - std::stod(row.at("error_u")))) /
         std::max(1.0, norm);
}

void check_poisson(const Device& device, const std::set<std::size_t>& sample = {}) {
  const auto shared = shared_path("");
  if (!shared) return;
  const std::vector<Row> rows = read_csv(*shared / "reference/poisson2d.csv");
  REQUIRE(rows.size() == 24);
  for (std::size_t number = 0; number < rows.size(); ++number) {
    if (!sample.empty() && !sample.contains(number)) continue;
    CAPTURE(number, device.name());
    // The large penalty costs two digits to the condition number, in the table too.
    const double tolerance = rows[number].at("penalty_C") == "1" ? 1e-11 : 1e-9;
    CHECK(poisson_deviation(rows[number], *shared, device) / tolerance <= 1);
  }
}

}  // namespace

TEST_CASE("1-D advection matches its table on the host") {
  check_rows(kAdvectionTable, Device::find("host"), {0, 8, 17});
}
TEST_CASE("2-D Maxwell matches its table on the host") {
  check_rows(kMaxwell2d, Device::find("host"), {0, 2});
}
TEST_CASE("3-D Maxwell matches its table on the host") {
  check_rows(kMaxwell3d, Device::find("host"), {1, 5});
}
TEST_CASE("the Euler vortex matches its table on the host") {
  check_rows(kVortex, Device::find("host"), {0});
}
TEST_CASE("Poisson matches its table on the host") { check_poisson(Device::find("host"), {1, 12, 15, 18}); }

TEST_CASE("1-D advection matches its table on OpenCL") { check_on_opencl(kAdvectionTable, {9}); }
TEST_CASE("2-D Maxwell matches its table on OpenCL") { check_on_opencl(kMaxwell2d, {9}); }
TEST_CASE("3-D Maxwell matches its table on OpenCL") { check_on_opencl(kMaxwell3d, {3}); }
TEST_CASE("the Euler vortex matches its table on OpenCL") { check_on_opencl(kVortex, {10}); }

TEST_CASE("every row of every table is matched on the preferred device", "[.all-rows]") {
  for (const Table& table : {kAdvectionTable, kMaxwell2d, kMaxwell3d, kVortex})
    check_rows(table, Device::preferred());
}

TEST_CASE("every row of Poisson's table is matched on the preferred device", "[.all-rows]") {
  check_poisson(Device::preferred());
}
