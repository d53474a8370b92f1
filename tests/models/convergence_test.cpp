// Each model against an exact or a manufactured solution. At order N the error falls like h^(N + 1), of
// which the proofs promise N + 1/2. A wrong term would leave it at a constant.
#include <opflow/solver/linear/linear_solver.hpp>

#include "running.hpp"
#include "support/equations.hpp"
#include "support/specimens.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

struct Problem {
  ConservationLaw law;
  NamedExprs exact;
  /// Without it the problem is steady.
  std::optional<double> end;
  /// The coarser of the two meshes.
  Box box;
  int order = 2;
};

double error_of(const Problem& problem, const Mesh& mesh) {
  const Discretization dg(mesh, problem.order, on_host());
  State state(dg, problem.end ? problem.exact : NamedExprs{{"u", 0.0}});
  if (problem.end)
    state = evolved(problem.law, state, *problem.end);
  else
    solve_steady(right_hand_side(problem.law), state,
                 {.preconditioner = SolverOptions::Preconditioner::BlockJacobi, .restart = 200});
  Expr squares = 0;
  for (const auto& [name, value] : problem.exact) squares = squares + pow(norm(input(name) - value), 2);
  return std::sqrt(value_of(squares, state));
}

void check_rate_between(const Problem& problem, const Mesh& coarser, const Mesh& finer, double least) {
  const double coarse = error_of(problem, coarser), fine = error_of(problem, finer),
               rate = std::log2(coarse / fine);
  CAPTURE(coarse, fine);
  CHECK(rate > problem.order + least);
}

/// On the box's simplices. A square is also cut into general quadrilaterals, alone and among triangles. These
/// have half as many elements, and come only part of the way to their rate.
void check_rate(const Problem& problem) {
  Box finer = problem.box;
  for (int& cells : finer.cells) cells *= 2;
  check_rate_between(problem, box_mesh(problem.box), box_mesh(finer), 0.7);
  if (finer.cells.size() != 2 || !finer.upper.empty()) return;
  for (const Cells kind : {Cells::Quadrilaterals, Cells::Mixed2}) {
    CAPTURE(kind);
    const auto mesh = [&](int cells) {
      return sample_mesh({kind, Form::General, cells, !finer.periodic.empty()});
    };
    check_rate_between(problem, mesh(problem.box.cells[0]), mesh(finer.cells[0]), 1.0 / 3);
  }
}

/// At the nodes a nonlinear flux aliases, which costs part of an order.
ConservationLaw over_integrated(ConservationLaw law) {
  law.quadrature = 8;
  return law;
}

const Box kSquare{.cells = {4, 4}};

/// A vortex that drifts to the right turns at this angular velocity.
const Expr kSpin = parse("exp(-2 * ((x - 0.5 - t)^2 + (y - 0.5)^2))");
const Expr kVortex = parse("[1, 0]") + kSpin * parse("[0.5 - y, x - 0.5 - t]");

}  // namespace

TEST_CASE("advection converges in a rotating and in a stretching flow") {
  const Model rotation("advection", 2, {{"velocity", parse("[-y, x]")}});
  const Expr turned = parse("sin(3 * (x * cos(t) + y * sin(t)))");
  check_rate({rotation.law({{"default", "inflow", {{"u", turned}}}}), {{"u", turned}}, 0.5, kSquare});

  const Model stretching("advection", 1, {{"velocity", 1 + x()}});
  const Expr thinned = parse("exp(-t) * sin(5 * (1 + x) * exp(-t))");
  const auto law = stretching.law({{"xmin", "inflow", {{"u", thinned}}}, {"xmax", "outflow"}});
  check_rate({law, {{"u", thinned}}, 0.5, {.cells = {8}}, 3});
}

TEST_CASE("Burgers' equation converges") {
  const Expr phase = 2 * (x() + y() - t()), u = 2 + sin(phase), source = 2 * cos(phase) * (2 * u - 1);
  const auto law = Model("burgers", 2).law({{"default", "inflow", {{"u", u}}}}, {.rhs = {{"u", source}}});
  check_rate({over_integrated(law), {{"u", u}}, 0.2, kSquare});
}

TEST_CASE("acoustics converges to the modes of a hard and of a soft box") {
  const Model air("acoustics", 2, {{"speed", 2}, {"density", 3}});
  const Expr omega = 2 * std::sqrt(2) * pi(), swing = pi() / (3 * omega) * sin(omega * t());
  const NamedExprs hard{{"p", parse("cos(pi * x) * cos(pi * y)") * cos(omega * t())},
                        {"u", parse("[sin(pi * x) * cos(pi * y), cos(pi * x) * sin(pi * y)]") * swing}};
  check_rate({air.law({{"default", "wall"}}), hard, 0.2, kSquare});
  const NamedExprs soft{{"p", 1 + parse("sin(pi * x) * sin(pi * y)") * cos(omega * t())},
                        {"u", -parse("[cos(pi * x) * sin(pi * y), sin(pi * x) * cos(pi * y)]") * swing}};
  check_rate({air.law({{"default", "pressure", {{"p", 1}}}}), soft, 0.2, kSquare});
}

TEST_CASE("Maxwell's equations converge in both polarizations") {
  const Expr omega = pi() / std::sqrt(3), mode = parse("sin(pi * x) * sin(pi * y)") * cos(omega * t());
  const Expr swirl =
      parse("[sin(pi * x) * cos(pi * y), -cos(pi * x) * sin(pi * y)]") * pi() / omega * sin(omega * t());
  // This current makes up for what the conductivity takes.
  const Model tm("maxwell", 2, {{"epsilon", 2}, {"mu", 3}, {"conductivity", 5}, {"current", -5 * mode}});
  check_rate({tm.law({{"default", "pec"}}), {{"E", mode}, {"H", -swirl / 3}}, 0.6, kSquare});
  const Model te("maxwell", 2, {{"epsilon", 2}, {"mu", 3}}, {{"polarization", "te"}});
  check_rate({te.law({{"default", "pmc"}}), {{"E", swirl / 2}, {"H", mode}}, 0.6, kSquare});
}

TEST_CASE("Maxwell's equations converge to a plane wave in 3-D") {
  const Expr wave = parse("sin(x + 2 * y + 2 * z - 3 * t)"), along = stack({1, 2, 2}) / 3;
  const Expr e = stack({2, 1, -2}) * wave, h = cross(along, e);
  const auto law = Model("maxwell", 3).law({{"default", "absorbing", {{"E", e}, {"H", h}}}});
  check_rate({law, {{"E", e}, {"H", h}}, 0.2, {.cells = {2, 2, 2}}});
}

TEST_CASE("sound has the full order on every shape and mixture, whether affine, general or curved") {
  const Cells kind = GENERATE(from_range(kOtherCells));
  const Form form = GENERATE(from_range(kAnyForm));
  const int d = dimension_of(kind), order = 2;
  CAPTURE(kind, form);
  const Expr along = d == 2 ? stack({0.6, 0.8}) : stack({1, 2, 2}) / 3,
             wave = sin(dot(along, position(d)) - t() + 1);
  ConservationLaw law = acoustics(d);
  law.boundaries = {{"default", {{"p", wave}, {"u", wave * along}}}};
  // A few cells of an ever finer mesh, while the wave crosses one of them.
  const auto error = [&](double size) {
    const auto map = [&](const Point& at) {
      const double bend = form == Form::Affine ? 0 : 0.3, x = size * at[0], y = size * at[1],
                   z = size * at[2];
      return Point{x + bend * std::sin(y * (1 + x + y) + z * x), y + bend * std::sin(x * (x - y) + z * y),
                   d == 2 ? 0 : z + bend * std::sin(x * y - z * z)};
    };
    const Mesh mesh(image_of(describe({kind}), map, form == Form::Curved ? 2 : 1));
    return error_of({law, {{"p", wave}, {"u", wave * along}}, size / 2, {}, order}, mesh) /
           std::sqrt(mesh.measure());
  };
  CHECK(std::log2(error(0.1) / error(0.05)) > order + 0.8);
}

TEST_CASE("the matched layer converges to an oblique wave in stretched coordinates") {
  // For fields that grow like exp(t), the layer stretches each axis, and each component, by 1 + damping.
  const Expr damping = stack({0.5, 1, 2}), stretch = 1 + damping, along = stack({1, 2, 2}) / 3;
  const Expr e = stack({2, 1, -2}) * exp(t() - dot(along, stretch * position(3))), h = cross(along, e);
  const Expr recalled = stack({0.75, -0.5, 1.5});  // The product of the other two rates' excess over each.
  const Model layer("maxwell", 3, {{"damping", damping}});
  const Model::Values wave{{"E", stretch * e}, {"H", stretch * h}};
  const NamedExprs exact{
      {"E", stretch * e}, {"H", stretch * h}, {"E_layer", recalled * e}, {"H_layer", recalled * h}};
  check_rate({layer.law({{"default", "absorbing", wave}}), exact, 0.2, {.cells = {2, 2, 2}}});
}

TEST_CASE("shallow water converges to a moving vortex, and to Bernoulli's flow over a bottom") {
  const Model::Values vortex{{"h", 1 - kSpin * kSpin / (8 * 0.5)}, {"u", kVortex}};
  const Model flat("shallow_water", 2, {{"gravity", 0.5}});
  check_rate({over_integrated(flat.law({{"default", "far_field", vortex}})),
              flat.state(vortex),
              0.1,
              {.cells = {6, 6}},
              3});

  const Expr h = parse("1 + 0.2 * sin(2 * pi * x)"), m = 0.8;
  const Model river("shallow_water", 1, {{"bottom", -h - m * m / (2 * 9.81 * h * h)}});
  const auto law = river.law({{"xmin", "inflow", {{"m", m}}}, {"xmax", "outflow", {{"h", 1}}}});
  check_rate({law, river.state({{"h", h}, {"m", m}}), 0.2, {.cells = {12}}, 3});
}

TEST_CASE("Euler's equations converge to a moving vortex with either Riemann solver") {
  const std::string solver = GENERATE("rusanov", "hllc");
  CAPTURE(solver);
  // Isentropic, with dp/dr = rho v^2 / r.
  const Expr gamma = 1.3, rho = pow(1 - (gamma - 1) / (8 * gamma) * kSpin * kSpin, 1 / (gamma - 1));
  const Model::Values vortex{{"rho", rho}, {"u", kVortex}, {"p", pow(rho, gamma)}};
  const Model gas("euler", 2, {{"gamma", gamma}}, {{"riemann_solver", solver}});
  check_rate({over_integrated(gas.law({{"default", "far_field", vortex}})),
              gas.state(vortex),
              0.1,
              {.cells = {6, 6}},
              3});
}

TEST_CASE("Navier-Stokes converges to a manufactured compression") {
  // rho = 1. The speed and T - 1 are one sine along the diagonal.
  const double mu = 0.02, gamma = 1.4, gas_constant = 2, cp = gamma * gas_constant / (gamma - 1);
  const Expr diagonal = parse("[1, 1] / sqrt(2)"), k = 2 * std::sqrt(2) * pi(),
             phase = parse("2 * pi * (x + y)");
  const Expr u = 0.3 * sin(phase), du = 0.3 * k * cos(phase), ddu = -k * k * u, temperature = 1 + u;
  const Model::Values sources{{"rho", du},
                              {"m", ((2 * u + gas_constant) * du - 4 * mu / 3 * ddu) * diagonal},
                              {"E", (cp * (temperature + u) + 1.5 * u * u) * du -
                                        4 * mu / 3 * (du * du + u * ddu) - cp * mu / 0.72 * ddu}};
  const Model gas("navier_stokes", 2, {{"viscosity", mu}, {"gas_constant", gas_constant}});
  const NamedExprs exact = gas.state({{"rho", 1}, {"u", u * diagonal}, {"p", gas_constant * temperature}});
  check_rate({gas.law({}, {.rhs = sources}), exact, 0.03, {.cells = {8, 8}, .periodic = {true}}});
}

TEST_CASE("the heat equation converges with each viscous scheme, and each kind of condition") {
  const Expr u = parse("exp(-4 * t) * sin(2 * x + 1) * cos(2 * y)");
  const Expr flux = parse("exp(-4 * t) * cos(2 * x + 1) * cos(2 * y)");  // The conductivity times du/dx.
  ConservationLaw law = Model("heat", 2, {{"conductivity", 0.5}})
                            .law({{"xmin", "neumann", {{"flux", -flux}}},
                                  {"xmax", "robin", {{"transfer", 2}, {"u", u + flux / 2}}},
                                  {"default", "dirichlet", {{"u", u}}}});
  law.viscous_scheme = GENERATE(ViscousScheme::Br1, ViscousScheme::Ldg, ViscousScheme::InteriorPenalty);
  CAPTURE(law.viscous_scheme);
  check_rate({law, {{"u", u}}, 0.02, kSquare});
}

TEST_CASE("Poisson's equation converges with a variable conductivity") {
  const Expr u = parse("sin(2 * x + 3 * y)"), source = 13 * (1 + x()) * u - parse("2 * cos(2 * x + 3 * y)");
  const Model model("poisson", 2, {{"conductivity", 1 + x()}, {"source", source}});
  check_rate({model.law({{"default", "dirichlet", {{"u", u}}}}), {{"u", u}}, {}, kSquare});
}

TEST_CASE("Helmholtz's equation converges to a standing wave, above the first resonance") {
  const Expr u = parse("sin(3 * x + 4 * y)");
  const Model model("helmholtz", 2, {{"wavenumber", 5}});
  check_rate({model.law({{"default", "dirichlet", {{"u", u}}}}), {{"u", u}}, {}, kSquare});
}

TEST_CASE("lattice Boltzmann converges to a decaying shear wave") {
  // A mode of the linearised equations: f = w (1 + 3 a e_x Im(exp(iky + λt) / (s + iτk e_y))), where
  // s = 1 + τλ makes the momentum consistent. At this amplitude the nonlinear terms are far below the error.
  const double viscosity = 0.01, tau = 3 * viscosity, k = 2 * M_PI, amplitude = 1e-6;
  double s = 1;
  for (int i = 0; i < 50; ++i) s = 2.0 / 3 + s * s / (s * s + tau * tau * k * k) / 3;
  const Expr ex = parse("[0, 1, 0, -1, 0, 1, -1, -1, 1]"), ey = parse("[0, 0, 1, 0, -1, 1, 1, -1, -1]");
  const Expr lag = tau * k * ey, wave = (s * sin(k * y()) - lag * cos(k * y())) / (s * s + lag * lag);
  const Expr f =
      parse("[16, 4, 4, 4, 4, 1, 1, 1, 1] / 36") * (1 + 3 * amplitude * ex * wave * exp((s - 1) / tau * t()));
  const auto law = Model("lattice_boltzmann", 2, {{"viscosity", viscosity}}).law();
  check_rate({law, {{"f", f}}, 0.2, {.cells = {1, 16}, .upper = {0.0625, 1}, .periodic = {true}}});
}
