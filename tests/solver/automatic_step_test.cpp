#include <opflow/core/base/error.hpp>
#include <opflow/solver/stepping/stepper.hpp>

#include "support/catch.hpp"
#include "support/equations.hpp"
#include "support/specimens.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// Noise holds every mode, and these operators only lose energy, so any gain is the stepper's.
bool is_stable(const ConservationLaw& law, const Discretization& dg, const Method& method, double cfl) try {
  NamedExprs initial{{"u", input("a")}};
  if (law.fields.size() == 2) initial = {{"p", input("a")}, {"u", input("b")}};
  State state(dg, initial, {{"a", noise(dg)}, {"b", noise(dg, Shape{dg.mesh().dimension()}, 2)}});
  const auto size = [&] { return state.evaluate({{"size", norm(input("u"))}}).at("size").value(); };
  const double before = size();
  Stepper(method, right_hand_side(law), automatic_step(law, cfl)).advance(state, Steps{60});
  return size() < 2 * before;
} catch (const RunError&) {
  return false;
}

std::vector<double> step_sizes(Stepper stepper, State state, int steps) {
  std::vector<double> sizes;
  stepper.advance(state, Steps{steps},
                  {{.on_step = [&](const StepRecord& record) { sizes.push_back(record.dt); }}});
  return {sizes.begin() + 1, sizes.end()};
}

}  // namespace

TEST_CASE("cfl = 0.9 is stable on stretched cells, where the limit is lowest, and cfl = 1.7 is not") {
  const int d = GENERATE(1, 2, 3), order = GENERATE(1, 2, 3, 5, 8);
  const Method method = std::array{lsrk4(), rk4(), ssprk3()}[(d + order) % 3];
  Box box{.cells = std::vector(d, d == 1 ? 8 : 2), .upper = std::vector(d, 1.0), .periodic = {true}};
  box.upper[0] = 0.1;
  if (d == 3) box.cells = {2, 1, 1};
  const Discretization dg(box_mesh(box), order, on_host());
  for (const ConservationLaw& law : {advection(d), acoustics(d)}) {
    CAPTURE(d, order, method.name(), law.fields.size());
    CHECK(is_stable(law, dg, method, 0.9));
    CHECK_FALSE(is_stable(law, dg, method, 1.7));
  }
}

TEST_CASE("cfl = 0.9 is stable on irregular meshes with walls, and cfl = 3 is not") {
  const int d = GENERATE(1, 2, 3), order = GENERATE(1, 3);
  CAPTURE(d, order);
  const Discretization dg(rough_box(d, d == 3 ? 2 : 5), order, on_host());
  CHECK(is_stable(acoustics(d), dg, lsrk4(), 0.9));
  CHECK_FALSE(is_stable(acoustics(d), dg, lsrk4(), 3));
}

TEST_CASE("cfl = 0.9 is stable on every shape, with waves and with diffusion, and cfl = 3 is not") {
  const Specimen shape = GENERATE(from_range(other_shapes({Form::Affine, Form::Curved})));
  const int d = shape.dimension;
  const Discretization dg(shape.mesh(2), d == 3 ? 1 : 3, on_host());
  ConservationLaw viscous = advection(d);
  viscous.viscous_flux = {{"u", grad(input("u"))}};
  viscous.viscous_scheme = shape.form == Form::Affine ? ViscousScheme::InteriorPenalty : ViscousScheme::Ldg;
  for (const ConservationLaw& law : {acoustics(d), viscous}) {
    CAPTURE(shape, law.fields.size());
    CHECK(is_stable(law, dg, lsrk4(), 0.9));
    CHECK_FALSE(is_stable(law, dg, lsrk4(), 3));
  }
}

TEST_CASE("with diffusion, cfl = 0.95 is stable on flat cells and cfl = 2 is not, in every scheme") {
  const int d = GENERATE(1, 2, 3);
  const ViscousScheme scheme =
      GENERATE(ViscousScheme::Br1, ViscousScheme::Ldg, ViscousScheme::InteriorPenalty);
  const Expr u = input("u");
  Box box{.cells = std::vector(d, d == 1 ? 4 : 1), .upper = std::vector(d, 1.0)};
  box.cells[0] *= 2;
  box.upper[0] = 1e-3;
  for (const int order : {d, 7 - d}) {
    CAPTURE(d, scheme, order);
    const Discretization dg(box_mesh(box), order, on_host());
    ConservationLaw law{.fields = {u},
                        .boundaries = {{"default", {{"u", 0}}}},
                        .viscous_flux = {{"u", 3 * grad(u)}},
                        .viscous_scheme = scheme};
    if (order == 2) law.penalty = 5;
    CHECK(is_stable(law, dg, ssprk3(), 0.95));
    CHECK_FALSE(is_stable(law, dg, ssprk3(), 2));
  }
}

TEST_CASE("cfl = 0.9 is stable for any mixture of advection and diffusion, and for the other methods") {
  const double viscosity = GENERATE(0.0, 1e-3, 1e-2, 1.0);
  const std::string name = GENERATE("lsrk4", "bs32", "dopri5", "ab3", "ab4");
  CAPTURE(viscosity, name);
  ConservationLaw law = advection(1);
  law.viscous_flux = {{"u", viscosity * grad(input("u"))}};
  const Discretization dg(periodic_box(1, 8), 3, on_host());
  CHECK(is_stable(law, dg, find_method(name), 0.9));
  CHECK_FALSE(is_stable(law, dg, find_method(name), 3));
}

TEST_CASE("with a limiter, the step is the documented multiple of the inradius, in every dimension") {
  // Of a unit segment, half a unit square, and a sixth of a unit cube.
  const std::array inradii{0.5, 1 / (2 + std::sqrt(2.0)), 1 / (2 + 2 * std::sqrt(2.0))};
  const int d = GENERATE(1, 2, 3), p = 2;
  const State state({periodic_box(d, 1), p, on_host()}, {{"u", 0}});
  const Stepper stepper(rk4().after_stage({{"u", max(input("u"), 0)}}), {{"u", 0}},
                        AutomaticStep{input("c"), 0.8}, {{"c", -4}});
  CHECK(step_sizes(stepper, state, 1)[0] ==
        Approx(0.8 * 2.78 / (0.52 * (p + 2) * (p + d) + 1) * inradii[d - 1] / 4));
}

TEST_CASE("the step follows the state, and a speed that cannot change is estimated once") {
  const Discretization dg(periodic_box(1, 2), 1, on_host());
  const State state(dg, {{"u", 1}});
  const std::vector<double> sizes = step_sizes({rk4(), {{"u", 1}}, AutomaticStep{input("u")}}, state, 2);
  CHECK(sizes[1] == Approx(sizes[0] / (1 + sizes[0])));

  const auto launches = [&](const StepSize& size, int steps) {
    const std::int64_t before = dg.statistics().kernel_launches;
    step_sizes({rk4(), {{"u", 1}}, size, {{"c", 2}}}, state, steps);
    return dg.statistics().kernel_launches - before;
  };
  const AutomaticStep constant{input("c") * (1 + x())};
  CHECK(launches(constant, 14) - launches(constant, 9) == launches(0.1, 14) - launches(0.1, 9));
}

TEST_CASE("the step sees a boundary state that is faster than the interior") {
  const Expr u = input("u"), dye = input("dye");
  const ConservationLaw burgers{.fields = {u, dye},
                                .flux = {{"u", u * u / 2}, {"dye", u * dye}},
                                .wave_speed = abs(u),
                                .boundaries = {{"xmin", {{"u", input("inflow")}, {"dye", 1}}}, {"xmax", {}}},
                                .shock_capturing = ShockCapturing::Never};
  const State state({box_mesh({.cells = {4}}), 2, on_host()}, {{"u", 1}, {"dye", 0}});
  const auto first_step = [&](double inflow) {
    return step_sizes(
        {rk4(), right_hand_side(burgers), AutomaticStep{burgers.wave_speed}, {{"inflow", inflow}}}, state,
        1)[0];
  };
  CHECK(first_step(0.5) == Approx(first_step(1)).epsilon(0.05));
  CHECK(first_step(10) == Approx(first_step(1) / 10).epsilon(0.3));
}

TEST_CASE(
    "cfl = 1 is stable and within a factor of two of the limit, on graded, stretched and curved meshes") {
  MeshDescription graded = rough_description(2, 4), layered = graded;
  for (Point& p : graded.vertices) p = {std::pow(p[0], 3), std::pow(p[1], 3), 0};
  for (Point& p : layered.vertices) p[1] = std::expm1(8 * p[1]) / 1e4;
  const std::vector meshes{Mesh(graded), Mesh(layered), bent_box(2, 3, 2), rough_box(3, 1)};
  const int mesh = GENERATE(range(0, 4)), order = GENERATE(2, 4), d = meshes[mesh].dimension();
  const Discretization dg(meshes[mesh], order, on_host());
  ConservationLaw viscous = advection(d), nonlinear = acoustics(d);
  viscous.viscous_flux = {{"u", 0.01 * grad(input("u"))}};
  nonlinear.wave_speed = 1 + 1e-9 * abs(input("p"));
  for (const ConservationLaw& law : {acoustics(d), viscous, nonlinear}) {
    CAPTURE(mesh, order, to_string(*law.wave_speed));
    NamedExprs initial{{"u", input("a")}};
    if (law.fields.size() == 2) initial = {{"p", input("a")}, {"u", input("b")}};
    const State start(dg, initial, {{"a", noise(dg)}, {"b", noise(dg, Shape{d}, 2)}});
    const double dt = step_sizes({lsrk4(), right_hand_side(law), automatic_step(law, 1)}, start, 1)[0];
    // The classical method by hand, since a Stepper refuses an unstable step. It reaches 0.6 times as far.
    const auto growth = [&](double step) {
      const BoundOperator rates = bind(right_hand_side(law), dg);
      Fields q;
      for (const auto& [name, value] : initial) q.emplace(name, start[name]);
      const BoundOperator add = bind({{"sum", input("q") + input("h") * input("k")}}, dg);
      for (int i = 0; i < 25; ++i) {
        Fields stage = q;
        for (const int divisor : {4, 3, 2, 1})
          for (const auto& [name, rate] : rates(stage))
            stage.at(name) = add({{"q", q.at(name)}, {"h", step / divisor}, {"k", rate}}).at("sum");
        q = stage;
      }
      return magnitude(q.at("u").values());
    };
    CHECK(is_stable(law, dg, lsrk4(), 1));
    CHECK(growth(2 * dt * rk4().reach() / lsrk4().reach()) > 1e3);
  }
}

TEST_CASE("a flow along thin cells takes steps by their length, also if its speed varies") {
  const Expr u = input("u"), a = stack({1 + t() / 10, 0});
  const ConservationLaw law{.fields = {u}, .flux = {{"u", a * u}}, .wave_speed = abs(dot(a, normal()))};
  const auto first_step = [&](double height) {
    const Discretization dg(box_mesh({.cells = {4, 2}, .upper = {1, height}, .periodic = {true}}), 2,
                            on_host());
    return step_sizes({lsrk4(), right_hand_side(law), automatic_step(law)}, State(dg, {{"u", 0}}), 1)[0];
  };
  // Squeezing the cells across the flow changes nothing in the operator.
  CHECK(first_step(1e-3) == Approx(first_step(1)).epsilon(0.2));
}
