// The default stop of a linear solve bounds the error of each field. All solutions here are polynomials in
// each element, so the solver's error is the only one.
#include <opflow/core/base/error.hpp>
#include <opflow/solver/laws/conservation_law.hpp>
#include <opflow/solver/linear/linear_solver.hpp>
#include <opflow/solver/stepping/stepper.hpp>

#include "probes.hpp"
#include "support/catch.hpp"
#include "support/equations.hpp"
#include "support/seeds.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// Four layers of equal width between x = 0, where u is `offset`, and x = 1, where u is given or the wall is
/// insulated. The other walls are. The flux k u' is `flux` (1 - x).
struct Layers {
  std::array<double, 4> conductivities{1, 1, 1, 1};
  double flux = 1;
  double offset = 0;
  bool is_held_at_both_ends = true;

  Expr conductivity() const {
    Expr k = conductivities[0];
    for (int i = 1; i < 4; ++i) k = where(element_mean(x()) > i / 4.0, conductivities[i], k);
    return k;
  }

  Expr exact() const {
    const auto integrated = [](const Expr& s) { return s - s * s / 2; };
    Expr u = offset;
    for (int i = 0; i < 4; ++i)
      u += where(element_mean(x()) > i / 4.0,
                 flux / conductivities[i] *
                     (integrated(where(element_mean(x()) > (i + 1) / 4.0, (i + 1) / 4.0, x())) -
                      integrated(i / 4.0)),
                 0);
    return u;
  }

  Expr rate(const std::string& name) const {
    const Expr u = input(name);
    ConservationLaw law{
        .fields = {u},
        .rhs = {{name, flux}},
        .boundaries = {{"xmin", {{name, offset}}}, {"xmax", {{name, exact()}}}, {"default", {}}},
        .viscous_flux = {{name, conductivity() * grad(u)}},
        .boundary_viscous_flux = {{"default", {{name, 0}}}},
        .viscous_scheme = ViscousScheme::InteriorPenalty};
    if (!is_held_at_both_ends) law.boundary_viscous_flux["xmax"].emplace(name, 0);
    return right_hand_side(law)[name];
  }

  double error(const State& state, const std::string& name = "u") const {
    return value_in(state, maximum(abs(input(name) - exact())) / maximum(abs(exact())));
  }
};

Discretization slab(int dimension, DType precision = DType::Float64) {
  std::vector cells(dimension, 1);
  cells[0] = dimension == 1 ? 8 : 4;
  return {box_mesh({.cells = cells}), 2, on_host(precision)};
}

SolverOptions any_method(std::mt19937& random) {
  using enum SolverOptions::Preconditioner;
  return {.solver = random() % 3 == 0 ? SolverOptions::Solver::Gmres : SolverOptions::Solver::Automatic,
          .preconditioner = std::array{None, None, BlockJacobi, Multigrid, Automatic}[random() % 5],
          .max_iterations = 3000};
}

/// Between 10^-digits and 10^digits.
double any_size(std::mt19937& random, double digits) {
  return std::pow(10.0, digits * (static_cast<double>(random()) / 0x1p31 - 1));
}

Layers any_layers(std::mt19937& random, double contrast_digits, double unit_digits) {
  const double of_field = any_size(random, unit_digits), of_equation = any_size(random, unit_digits);
  Layers layers{.flux = of_field * of_equation, .is_held_at_both_ends = random() % 2 == 0};
  for (double& k : layers.conductivities) k = of_equation * any_size(random, contrast_digits / 2);
  if (random() % 2 == 0) layers.offset = of_field * any_size(random, contrast_digits / 2);
  return layers;
}

/// Of u on the unit interval, with no flux through the ends.
Expr insulated_laplacian() {
  const Expr u = input("u");
  return right_hand_side({.fields = {u},
                          .boundaries = {{"default", {}}},
                          .viscous_flux = {{"u", grad(u)}},
                          .boundary_viscous_flux = {{"default", {{"u", 0}}}},
                          .viscous_scheme = ViscousScheme::InteriorPenalty})["u"];
}

}  // namespace

TEST_CASE("random layers in random units are solved to a millionth") {
  const int seed = GENERATE(range(0, seeds(24)));
  std::mt19937 random(seed);
  const Layers layers = any_layers(random, 12, 9);
  const SolverOptions settings = any_method(random);
  CAPTURE(seed, layers.conductivities, layers.flux, layers.offset, settings.solver, settings.preconditioner);
  State state(slab(seed % 6 == 0 ? 3 : 1 + seed % 2), {{"u", 0}});
  solve_steady({{"u", layers.rate("u")}}, state, settings);
  CHECK(layers.error(state) < 1e-6);
}

TEST_CASE("float32 solves random layers to a thousandth, or asks for float64") {
  int solved = 0;
  const int count = seeds(12);
  for (int seed = 0; seed < count; ++seed) {
    std::mt19937 random(seed);
    const double digits = seed % 2 == 0 ? 3 : 12;
    const Layers layers = any_layers(random, digits, 6);
    CAPTURE(seed, layers.conductivities, layers.flux, layers.offset);
    State state(slab(1, DType::Float32), {{"u", 0}});
    try {
      solve_steady({{"u", layers.rate("u")}}, state, any_method(random));
      CHECK(layers.error(state) < 1e-3);
      ++solved;
    } catch (const Error& error) {
      CHECK(digits > 3);
      CHECK_THAT(error.what(), says("float64"));
    }
  }
  CHECK(solved > count / 2);
}

TEST_CASE("two fields in random units are each solved to a millionth, coupled or not") {
  const int seed = GENERATE(range(0, seeds(16)));
  std::mt19937 random(seed);
  const Layers first = any_layers(random, seed % 2 == 0 ? 0 : 4, 9), second = any_layers(random, 0, 9);
  // Each term is as large as the source of its equation when the other field is off by its own size.
  const auto coupling = [](const Layers& to, const Layers& from, const std::string& name) {
    return to.flux * std::ranges::min(from.conductivities) / from.flux * (input(name) - from.exact());
  };
  Expr of_u = first.rate("u"), of_v = second.rate("v");
  if (seed % 3 > 0) of_v += coupling(second, first, "u");
  if (seed % 3 > 1) of_u -= coupling(first, second, "v");
  const SolverOptions settings = any_method(random);
  CAPTURE(seed, settings.solver, settings.preconditioner);
  State state(slab(1), {{"u", 0}, {"v", 0}});
  solve_steady({{"u", of_u}, {"v", of_v}}, state, settings);
  CHECK(first.error(state, "u") < 1e-6);
  CHECK(second.error(state, "v") < 1e-6);
}

TEST_CASE("a good conductor that floats in a poor one finds its level, from any guess") {
  const Layers layers{.conductivities = {1, 1e12, 1e12, 1}};
  const Expr inside = where(abs(element_mean(x()) - 0.5) < 0.25, 1.0, 0.0);
  for (const DiscretizationOptions& options : backends())
    // The second guess differs from the solution by a function that hardly changes the residual.
    for (const Expr& guess : {Expr(0), layers.exact() + 0.1 * min(min(x(), 1 - x()), 0.25), 1e15 * inside}) {
      State state({box_mesh({.cells = {8}}), 2, options}, {{"u", guess}});
      solve_steady({{"u", layers.rate("u")}}, state);
      CHECK(layers.error(state) < 1e-6);
    }
}

TEST_CASE("insulation that is one element thick is not hidden by its neighbours' penalties") {
  const int order = GENERATE(1, 2);
  const Expr u = input("u"), from_middle = abs(element_mean(x()) - 0.5);
  const Expr k = where(from_middle > 0.125 && from_middle < 0.25, 1e-12, 1);
  State state({box_mesh({.cells = {8}}), order, on_host()}, {{"u", 0}});
  solve_steady(right_hand_side({.fields = {u},
                                .boundaries = {{"xmin", {{"u", 1}}}, {"xmax", {{"u", 2}}}},
                                .viscous_flux = {{"u", k * grad(u)}},
                                .viscous_scheme = ViscousScheme::InteriorPenalty}),
               state);
  CHECK(value_in(state, probe(u, stack({0.45}))) == Approx(1.5).epsilon(1e-6));  // By symmetry.
}

TEST_CASE("a tolerance does not let a poor conductor go unsolved") {
  const Layers layers{.conductivities = {1, 1, 1e-12, 1e-12}, .flux = 0, .offset = 1};
  State state(slab(1), {{"u", 0}});
  CHECK(solve_steady({{"u", layers.rate("u")}}, state, {.tolerance = 1e-8}).residuals.back() <= 1e-8);
  CHECK(layers.error(state) < 1e-4);
}

TEST_CASE("a small source is found behind boundary values that are a billion times larger") {
  const Layers layers{.offset = 1e9};
  State state({box_mesh({.cells = {20}}), 3, on_host()}, {{"u", GENERATE(0.0, 1e9)}});
  solve_steady({{"u", layers.rate("u")}}, state);
  CHECK(layers.error(state) < 1e-12);  // The source raises u by 0.5.
}

TEST_CASE("a mesh that is graded a millionfold is solved") {
  MeshDescription graded{.dimension = 1, .vertices = {{0, 0, 0}}};
  for (int i = 0; i <= 20; ++i) {
    graded.vertices.push_back({std::ldexp(1.0, i - 20), 0, 0});
    graded.elements.insert(graded.elements.end(), {i, i + 1});
  }
  graded.faces = {{"xmin", {0}}, {"xmax", {21}}};
  const Expr u = input("u"), exact = 1 + x() - x() * x() / 2;
  ConservationLaw law{.fields = {u},
                      .rhs = {{"u", 1}},
                      .boundaries = {{"default", {{"u", exact}}}},
                      .viscous_flux = {{"u", grad(u)}},
                      .viscous_scheme = ViscousScheme::InteriorPenalty};
  State state({Mesh(graded), 3, on_host()}, {{"u", 0}});
  solve_steady(right_hand_side(law), state);
  CHECK(value_in(state, maximum(abs(u - exact))) < 1e-6);
}

TEST_CASE("complex unknowns are solved across a contrast") {
  const Layers layers{.conductivities = {1, 1, 1e-10, 1e-10}, .flux = 0, .offset = 1};
  const Discretization dg = slab(1);
  const Expr u = input("u"), damping = complex(0, 3) * layers.conductivity() * (u - 1);
  const Solution found = LinearSolver(bind({{"u", layers.rate("u") + damping}}, dg)).solve({{"u", 0}});
  CHECK(dg.evaluate(maximum(abs(u - 1)), found.fields).value() < 1e-6);
}

TEST_CASE("a field that cancels to zero is not asked for digits of its own") {
  const Layers layers, zero{.flux = 0};
  const Expr u = input("u"), v = input("v");
  State state(slab(1), {{"u", 0}, {"v", 0}});
  solve_steady({{"u", layers.rate("u")}, {"v", zero.rate("v") + u - layers.exact()}}, state);
  CHECK(layers.error(state) < 1e-6);
  CHECK(value_in(state, maximum(abs(v))) < 1e-8);
}

TEST_CASE("a level that only a weak term fixes is found, or the solve says that it cannot be") {
  const Expr u = input("u"), exact = 1 + x() * x() / 2 - pow(x(), 3) / 3;
  const auto rates = [&](double weak) {
    return Operator{{"u", insulated_laplacian() + (2 * x() - 1) + weak * (exact - u)}};
  };
  State state({box_mesh({.cells = {6}}), 3, on_host()}, {{"u", 0}});
  CHECK_THROWS_WITH(solve_steady(rates(1e-14), state),
                    says("cannot find 'u'") && says("singular or nearly so"));
  solve_steady(rates(1e-8), state);
  CHECK(value_in(state, maximum(abs(u - exact))) < 1e-6);
}

TEST_CASE("between insulated walls the mean is zero, and a net source is refused at once") {
  const Expr u = input("u"), shape = x() * x() / 2 - pow(x(), 3) / 3;
  const SolverOptions settings{.preconditioner = GENERATE(SolverOptions::Preconditioner::None,
                                                          SolverOptions::Preconditioner::BlockJacobi)};
  State state({rough_box(1, 6), 3, on_host()}, {{"u", 0}});
  solve_steady({{"u", insulated_laplacian() + 2 * x() - 1}}, state, settings);
  CHECK(value_in(state, maximum(abs(u - shape + 1.0 / 12))) < 1e-8);
  CHECK_THROWS_WITH(solve_steady({{"u", insulated_laplacian() + 2 * x() - 0.999}}, state, settings),
                    says("no solution") && says("a mean rate of 0.001") && says("-integral(u)"));
}

TEST_CASE("diffusion without any boundary condition is refused by both methods") {
  const Expr u = input("u");
  // By hand, since a law would insulate such a boundary.
  const Boundaries copied{{"default", {}}};
  const Expr slope = grad(u) - lift(normal() * jump(u, copied)) / 2;
  const Operator rates{
      {"u", lift(dot(avg(slope, copied), normal()) - 100 * jump(u, copied)) - weak_div(slope) + 1}};
  State state(slab(GENERATE(1, 2)), {{"u", 0}});
  for (const auto solver : {SolverOptions::Solver::Cg, SolverOptions::Solver::Gmres})
    CHECK_THROWS_WITH(solve_steady(rates, state, {.solver = solver}),
                      says("no boundary condition holds 'u'") && says("viscous_flux.u"));
}

TEST_CASE("ark3 follows a poor conductor at its own pace, beside a good one") {
  // The good half stays at 1, and a wave in the poor half decays as if it were alone.
  const Layers layers{.conductivities = {1, 1, 1e-8, 1e-8}, .flux = 0, .offset = 1};
  const Expr exact = 1 + where(x() > 0.5, exp(-4e-8 * pi() * pi() * t()) * sin(2 * pi() * x()), 0);
  State state({box_mesh({.cells = {8}}), 3, on_host()}, {{"u", exact}});
  Stepper(ark3({{"u", layers.rate("u")}}), {{"u", 0}}, 2e5).advance(state, Steps{5});
  CHECK(value_in(state, maximum(abs(input("u") - exact))) < 1e-3);  // Of the order (pi h)^4 / 5!.
}

TEST_CASE("the stages of ark3 give a tiny field what it gets alone") {
  const Layers large{.flux = 0}, tiny{.conductivities = {7, 7, 7, 7}, .flux = 0};
  const Expr bump = x() * (1 - x()), v = input("v");
  const SolverOptions settings{.solver = GENERATE(SolverOptions::Solver::Cg, SolverOptions::Solver::Gmres)};
  const Discretization dg({box_mesh({.cells = {24}}), 2, on_host()});
  State both(dg, {{"u", sin(pi() * x())}, {"v", 1e-18 * bump}}), alone(dg, {{"v", bump}});
  Stepper(ark3({{"u", large.rate("u")}, {"v", tiny.rate("v")}}, settings), {{"u", 0}, {"v", 0}}, 1e-3)
      .advance(both, Steps{3});
  Stepper(ark3({{"v", tiny.rate("v")}}, settings), {{"v", 0}}, 1e-3).advance(alone, Steps{3});
  CHECK(dg.evaluate(maximum(abs(1e18 * v - input("alone"))), {{"v", both["v"]}, {"alone", alone["v"]}})
            .value() < 1e-8);
}
