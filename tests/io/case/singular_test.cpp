// Steady states that are one of many. The right one is that which time leads to.
#include "cases.hpp"

namespace opflow::test {
namespace {

double steady_error(const std::string& text, const Overrides& overrides) {
  Simulation run = on_host("steady = {}\n" + text, overrides);
  run.run();
  return run.measure().error.at(0).second;
}

/// The rods from 0 to 1 and from 2 to 3.
constexpr const char* kTwoRods = R"($MeshFormat
2.2 0 8
$EndMeshFormat
$Nodes
6
1 0 0 0
2 0.5 0 0
3 1 0 0
4 2 0 0
5 2.5 0 0
6 3 0 0
$EndNodes
$Elements
4
1 1 0 1 2
2 1 0 2 3
3 1 0 4 5
4 1 0 5 6
$EndElements
)";

}  // namespace

TEST_CASE("a periodic solution has none of the false modes that the default scheme leaves open") {
  const double error = steady_error(R"toml(
mesh = { box = { cells = [4, 4], periodic = true, element = "quadrilateral" }, order = 3 }
exact.u = "sin(2 * pi * x) * sin(2 * pi * y)"
equation = { fields = ["u"], viscous_flux.u = "grad(u)", rhs.u = "8 * pi^2 * sin(2 * pi * x) * sin(2 * pi * y)" }
)toml",
                                    {});
  CHECK(error < 0.01);  // That of four cells to a wave.
}

TEST_CASE("a free body stretches without turning") {
  const std::string solver = GENERATE("automatic", "multigrid");
  CAPTURE(solver);
  const double error = steady_error(R"toml(
mesh = { box = { cells = [2, 2], element = "quadrilateral" }, order = 2 }
boundary.default.viscous_flux.u = "4 * n"
exact.u = ["x - 0.5", "y - 0.5"]
[equation]
fields = ["u[2]"]
viscous_flux.u = "grad(u) + transpose(grad(u)) + div(u) * identity(2)"
viscous_scheme = "ip"
)toml",
                                    {"steady.preconditioner=" + solver, "steady.max_iterations=300"});
  CHECK(error < 1e-8);
}

TEST_CASE("a steady state keeps its total where that does not spread evenly") {
  const auto [flux, exact] = GENERATE(std::pair("grad(u / where(x < 0.5, 1, 4))", "where(x < 0.5, 0.4, 1.6)"),
                                      std::pair("grad(u) - u", "exp(x) / expm1(1)"));
  CAPTURE(flux);
  const double error =
      steady_error(R"toml(
mesh = { box = { cells = [4] }, order = 5 }
equation.fields = ["u"]
boundary.default.viscous_flux.u = 0
initial.u = 1
)toml",
                   {std::string("equation.viscous_flux.u=") + flux, std::string("exact.u=") + exact});
  CHECK(error < 1e-7);
}

TEST_CASE("each insulated part keeps its own heat, and must balance its own sources") {
  const ScratchFolder folder;
  const std::string solver = GENERATE("automatic", "multigrid");
  CAPTURE(solver);
  const std::string rods = R"toml(
mesh.order = 2
equation = { fields = ["u"], viscous_flux.u = "grad(u)", viscous_scheme = "ip" }
boundary.default.viscous_flux.u = 0
initial.u = "x"
exact.u = "where(x < 1.5, 0.5, 2.5)"
)toml";
  Overrides overrides{"mesh.file=" + folder.write("rods.msh", kTwoRods).string(),
                      "steady.preconditioner=" + solver};
  CHECK(steady_error(rods, overrides) < 1e-8);
  // Across this contrast no step in time reaches the poor conductor's steady state.
  Overrides uneven = overrides;
  uneven.insert(uneven.end(),
                {"equation.viscous_flux.u=where(x < 1.5, 1e13, 1) * grad(u)", "steady.max_iterations=200"});
  CHECK_THROWS_AS(steady_error(rods, uneven), RunError);
  overrides.insert(overrides.end(), {"equation.rhs.u=where(x < 1.5, 1, -1)", "steady.max_iterations=200"});
  CHECK_THROWS_AS(steady_error(rods, overrides), RunError);
}

}  // namespace opflow::test
