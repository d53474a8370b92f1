// The meshes of the corpus have the rounding of real files, and elements that are only nearly affine.
#include <fmt/core.h>

#include <opflow/core/expr/parser.hpp>

#include "cases.hpp"
#include "support/equations.hpp"
#include "support/pyfr.hpp"
#include "support/solving.hpp"

namespace opflow::test {
namespace {

/// Round-off is measured against the rates of a rough state, so that it does not depend on the mesh's scale.
void check_gas(const Discretization& dg) {
  const int d = dg.mesh().dimension();
  const auto state = [&](double roughness) {
    const auto around = [&](double mean, const Shape& shape, unsigned seed) {
      return dg.evaluate(mean + roughness * input("r"), {{"r", noise(dg, shape, seed)}});
    };
    return Fields{{"rho", around(1, {}, 1)}, {"m", around(0.3, {d}, 2)}, {"energy", around(3, {}, 3)}};
  };
  ConservationLaw law = euler(d);
  const Expr m = input("m"), n = normal();
  law.boundaries = {{"default", {{"m", m - 2 * dot(m, n) * n}}}};
  const Fields rough = bind(right_hand_side(law), dg)(state(0.02));
  for (const char* name : {"rho", "energy"})
    CHECK(std::abs(dg.evaluate(integral(input(name)) / norm(input(name)), rough).value()) <
          1e-13 * std::sqrt(dg.mesh().measure()));

  law.boundaries = {{"default", {}}};
  for (const auto& [name, rate] : bind(right_hand_side(law), dg)(state(0)))
    CHECK(magnitude(rate.values()) < 1e-10 * magnitude(rough.at(name).values()));
}

/// The central flux keeps the energy, so that any dissipation on the faces can only lower it.
void check_sound(const Discretization& dg) {
  ConservationLaw law = acoustics(dg.mesh().dimension());
  const Fields state{{"p", noise(dg)}, {"u", noise(dg, Shape{dg.mesh().dimension()}, 2)}};
  const auto energy_rate = [&] {
    Fields all = state;
    for (const auto& [name, rate] : bind(right_hand_side(law), dg)(state)) all.emplace("d" + name, rate);
    return dg.evaluate(parse("sum(p * mass(dp) + dot(u, mass(du)))"), all).value();
  };
  const double upwind = energy_rate();
  CHECK(upwind < 0);
  law.wave_speed = Expr(0);
  CHECK(std::abs(energy_rate()) < 1e-12 * -upwind);
}

void check_theorems(const Mesh& mesh, std::initializer_list<int> orders) {
  for (const int order : orders) {
    CAPTURE(order);
    const Discretization dg(mesh, order, on_host());
    check_gas(dg);
    check_sound(dg);
  }
}

}  // namespace

TEST_CASE("on each shape of the corpus, sound keeps its constants, its total and its energy") {
  const auto folder = shared_path("meshes/shapes");
  if (!folder) return;
  for (const auto& file : std::filesystem::directory_iterator(*folder)) {
    const std::string name = file.path().filename().string();
    if (!name.ends_with(".msh") || name.starts_with("surface") || name.find("sector") != std::string::npos)
      continue;
    CAPTURE(name);
    const Discretization dg(read_mesh(file.path()), 2, on_host());
    const int d = dg.mesh().dimension();
    ConservationLaw law = acoustics(d);
    law.wave_speed = Expr(0);
    const BoundOperator rates = bind(right_hand_side(law), dg);
    Fields all{{"p", noise(dg)}, {"u", noise(dg, Shape{d}, 2)}};
    for (const auto& [field, rate] : rates(all)) all.emplace("d" + field, rate);
    const auto value = [&](const char* text) { return std::abs(dg.evaluate(parse(text), all).value()); };
    // Gmsh leaves about 1e-12 of noise in a position.
    const double scale = value("sum(abs(mass(dp)))");
    CHECK(value("integral(dp)") < 1e-12 * scale);
    CHECK(value("sum(p * mass(dp) + dot(u, mass(du)))") < 1e-12 * scale);
    const Fields at_rest{{"p", dg.interpolate(1)}, {"u", dg.interpolate(0 * position(d))}};
    CHECK(magnitude(rates(at_rest).at("u").values()) < 1e-13 * magnitude(all.at("du").values()));
  }
}

TEST_CASE("on every mesh of the corpus, constants stay, totals are conserved and sound gains no energy") {
  const auto folder = shared_path(GENERATE("meshes", "meshes/shapes"));
  if (!folder) return;
  for (const auto& row : read_csv(*folder / "expected.csv")) {
    const std::string& file = row.at("file");
    CAPTURE(file);
    const auto has = [&](const char* word) { return file.find(word) != file.npos; };
    // The readers refuse these.
    if (std::ranges::none_of(std::array{"linesonly", "sector", "surface"}, has))
      check_theorems(read_mesh(*folder / file), {1, 4});
  }
}

TEST_CASE("on PyFR's meshes, constants stay, totals are conserved and sound gains no energy") {
  const std::string name = GENERATE("couette-flow", "double-mach-reflection", "euler-vortex", "inc-cylinder",
                                    "taylor-green", "triangular-aerofoil", "viscous-shock-tube");
  CAPTURE(name);
  const std::optional<Mesh> mesh = pyfr_mesh(name);
  if (!mesh) return;
  check_theorems(*mesh, {1});
  // The host would need minutes and many gigabytes for the others.
  if (mesh->element_count() < 10'000) check_theorems(*mesh, {4});
}

TEST_CASE("PyFR's Couette flow stays at its exact solution") {
  const auto file = shared_path("meshes/pyfr/couette-flow.msh.xz");
  if (!file) return;
  Simulation run = on_host(R"toml(
mesh = { periodic = [["periodic_0_l", "periodic_0_r"]], order = 4 }
parameters = { cp = 1005, Uw = 70, Tw = 300, Pc = 1e5 }
let.T_exact = "Tw + prandtl * Uw^2 / (2 * cp) * y * (1 - y)"
equation.model = "navier_stokes"
model = { viscosity = 0.417, gas_constant = "cp * 0.4 / 1.4" }
boundary.bcwalllower = { type = "isothermal_wall", T = "Tw" }
boundary.bcwallupper = { type = "isothermal_wall", T = "Tw", u = "[Uw, 0]" }
initial = { rho = "Pc / (gas_constant * T_exact)", u = "[Uw * y, 0]", p = "Pc" }
time = { dt = 2e-5, steps = 100 }
monitor = { velocity = "maximum(abs(u[0] - Uw * y) + abs(u[1]))", temperature = "maximum(abs(T - T_exact))" }
)toml",
                           {"mesh.file=" + file->string()});
  run.run();
  // Friction alone would heat the gas by 0.005 in this time. Only the density is no polynomial.
  for (const auto& [name, error] : run.measure().monitor) CHECK(error < 1e-6);
}

TEST_CASE("PyFR's vortex passes through a periodic side, and converges to its exact solution") {
  const auto file = shared_path("meshes/pyfr/euler-vortex.msh.xz");
  if (!file) return;
  const auto error = [&](int order) {
    Simulation run = on_host(R"toml(
mesh.periodic = [["periodic_0_l", "periodic_0_r"], ["periodic_1_l", "periodic_1_r"]]
parameters = { S = 13.5, M = 0.4, R = 1.5 }
equation.model = "euler"
time = { dt = 0.02, end = 1 }
exact = { rho = "cooling^2.5", u = "[0, 1] + S * bump / (2 * pi * R) * [dy, -x]", p = "cooling^3.5 / (1.4 * M^2)" }
[let]
above = "y - 9.5 - t"
dy = "where(above < -10, above + 20, above)"
bump = "exp((1 - x^2 - dy^2) / (2 * R^2))"
cooling = "1 - 0.4 * (S * M * bump)^2 / (8 * pi^2)"
)toml",
                             {"mesh.file=" + file->string(), fmt::format("mesh.order={}", order)});
    run.run();
    return run.measure().error.at(0).second;
  };
  // The dip in the density has a norm near 1, and a radius of only one and a half cells.
  const double fine = error(5);
  CHECK(fine < 5e-4);
  CHECK(fine < error(3) / 20);
}

TEST_CASE("polynomials are differentiated exactly on curved elements of every type") {
  // The files' maps are quadratic, whatever their order. With any node out of place, they would not be.
  const std::string family = GENERATE("polygons", "solids");
  const std::string form =
      GENERATE("2_41", "3_22_binary", "4_41", "2_incomplete_41_binary", "3_incomplete_41", "4_incomplete_22");
  CAPTURE(family, form);
  const Discretization dg(read_mesh(OPFLOW_MESH_SEEDS "/" + family + "_order" + form + ".msh"), 4, on_host());
  const Expr at = position(dg.mesh().dimension());
  const Fields square{{"f", dg.evaluate(dot(at, at))}};
  CHECK(magnitude(dg.evaluate(grad(input("f")) - 2 * at, square).values()) < 1e-9);
}

}  // namespace opflow::test
