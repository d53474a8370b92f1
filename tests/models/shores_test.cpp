// Shallow water that wets and dries, with no setting for that.
#include "running.hpp"
#include "support/shapes.hpp"

namespace opflow::test {
namespace {

const Expr kDepth = input("h");

/// Between walls. Checks that no step loses water or leaves a negative depth.
State flooded(const Model& water, State state, Until until, RunReport* report = nullptr, int quadrature = 0) {
  ConservationLaw law = water.law({{"default", "wall"}});
  if (quadrature > 0) law.quadrature = quadrature;
  const double volume = value_of(integral(kDepth), state);
  const bool is_single = state.discretization().precision() == DType::Float32;
  Stepper stepper(lsrk4(), right_hand_side(law), automatic_step(law));
  const auto check = [&](const State& now) {
    CHECK(value_of(minimum(kDepth), now) >= 0);
    CHECK(value_of(integral(kDepth), now) == Approx(volume).epsilon(is_single ? 1e-5 : 1e-13));
  };
  const auto* end = std::get_if<double>(&until);
  const RunReport made = stepper.advance(
      state, until, {{.on_output = check, .every = end ? std::optional(*end / 4) : std::nullopt}});
  check(state);
  if (report) *report = made;
  return state;
}

double mean_error(const State& state, const Expr& exact) {
  return value_of(integral(abs(kDepth - exact)), state);
}

}  // namespace

TEST_CASE("a lake stays at rest around an island and beside a cliff, on every shape") {
  const auto [kind, form, order, quadrature] =
      GENERATE(table<Cells, Form, int, int>({{Cells::Quadrilaterals, Form::Curved, 3, 0},
                                             {Cells::Quadrilaterals, Form::Affine, 2, 7},
                                             {Cells::Triangles, Form::Affine, 2, 0},
                                             {Cells::Triangles, Form::Curved, 2, 0},
                                             {Cells::Triangles, Form::Affine, 4, 0},
                                             {Cells::Mixed2, Form::General, 3, 0}}));
  CAPTURE(kind, form, order, quadrature);
  const Expr island = 1.4 * exp(-14 * (pow(x() - 0.3, 2) + pow(y() - 0.45, 2))) - 1;
  const Expr bottom = island + where(element_mean(x()) > 0.75, 1.2 * y() + 0.3, 0), depth = max(-bottom, 0);
  const Model lake("shallow_water", 2, {{"bottom", bottom}});
  const State start(Discretization(sample_mesh({kind, form, 4}), order, on_host()),
                    lake.state({{"h", depth}, {"u", 0}}));
  REQUIRE(value_of(sum(where(equal(kDepth, 0), 1.0, 0.0)), start) > 5);
  const State end = flooded(lake, start, Steps{3}, nullptr, quadrature);
  CHECK(value_of(maximum(length(lake["u"])), end) < 1e-11);
  CHECK(value_of(maximum(abs(kDepth - depth)), end) < 1e-12);
}

TEST_CASE("a dam break onto water has Stoker's bore, on segments and on triangles") {
  // The depth behind the bore gives the velocity of both the fan and the jump conditions.
  const auto velocity = [](double h) { return 2 - 2 * std::sqrt(h); };
  double behind = 0.1;
  for (double step = 0.45; step > 1e-9; step /= 2)
    if (const double h = behind + step; velocity(h) > (h - 0.1) * std::sqrt((h + 0.1) / (0.2 * h)))
      behind = h;
  const double bore_speed = behind * velocity(behind) / (behind - 0.1);
  const Expr ray = (x() - 0.5) / t();
  const Expr stoker = where(ray > bore_speed, 0.1, max(pow(min(max(2 - ray, 0), 3) / 3, 2), behind));

  const int dimension = GENERATE(1, 2), cells = 64;
  CAPTURE(dimension);
  const Mesh channel = dimension == 1 ? box_mesh({.cells = {cells}})
                                      : box_mesh({.cells = {cells, 1}, .upper = {1, 1.0 / cells}});
  const Model water("shallow_water", dimension, {{"gravity", 1}});
  const State end = flooded(
      water,
      {Discretization(channel, 2, on_host()), water.state({{"h", where(x() < 0.5, 1, 0.1)}, {"u", 0}})},
      0.35);
  // A bore that is one cell off would add 0.005.
  CHECK(mean_error(end, stoker) * std::pow(cells, dimension - 1) < 0.006);
}

TEST_CASE("a dam break onto a dry bed converges to Ritter's solution, in any unit") {
  const auto [unit, precision] =
      GENERATE(table<double, DType>({{1, DType::Float64}, {1e-9, DType::Float32}}));
  CAPTURE(unit);
  const Model water("shallow_water", 1, {{"gravity", 1 / unit}});
  const Expr ritter = unit * pow(min(max(2 - (x() - 0.5) / t(), 0), 3) / 3, 2);
  const auto error = [&, unit = unit, precision = precision](int cells) {
    const State start(Discretization(box_mesh({.cells = {cells}}), 3, on_host(precision)),
                      water.state({{"h", where(x() < 0.5, unit, 0)}, {"u", 0}}));
    RunReport report;
    const State end = flooded(water, start, 0.2, &report);
    // The front is the fastest wave, at speed 2. Its subcells are a twelfth of a cell wide.
    CHECK(report.steps < 0.2 * 2 * 12 * cells);
    CHECK(value_of(maximum(water["u"]), end) < 2.1);
    return mean_error(end, ritter) / unit;
  };
  // The jump at the start allows a little less than first order. Water that stood would be off by 0.12.
  const double coarse = error(32), fine = error(128);
  CHECK(fine < coarse / 3);
  CHECK(fine < 3e-3);
}

TEST_CASE("a shore takes a fixed step, a user's flux on faces, and a further constraint") {
  const Model beach("shallow_water", 2, {{"gravity", 1}, {"bottom", x() - 0.6}});
  // Rounding leaves films of 1e-16 at some nodes of the shore.
  const State start(Discretization(box_mesh({.cells = {3, 3}, .element = "quadrilateral"}), 2, on_host()),
                    beach.state({{"h", max(0.6 - x() + 0.1 * y(), 0)}, {"u", 0}}));
  const ConservationLaw usual = beach.law({{"default", "wall"}});
  const auto depth_after = [&](const ConservationLaw& law) {
    State state = start;
    Stepper(lsrk4(), right_hand_side(law), 0.01).advance(state, 0.1);
    CHECK(value_of(minimum(kDepth), state) >= 0);
    return state["h"].values();
  };
  const std::vector<double> expected = depth_after(usual);
  const double change = distance(expected, start["h"].values());
  CHECK(change > 1e-3);

  ConservationLaw changed = usual;
  SECTION("a flux without a value on dry land") {
    changed.numerical_flux = {{"h", dot(avg(kDepth * (beach["m"] / kDepth), usual.boundaries), normal())}};
    CHECK(distance(depth_after(changed), expected) < change / 2);
  }
  SECTION("a constraint that always holds") {
    changed.positive.push_back(2 - kDepth);
    CHECK(distance(depth_after(changed), expected) < 1e-12);
  }
}

TEST_CASE("a dam breaks onto a dry bed of triangles") {
  const Model water("shallow_water", 2, {{"gravity", 1}});
  const Expr ritter = pow(min(max(2 - (x() - 0.5) / t(), 0), 3) / 3, 2);
  const auto error = [&](int cells) {
    const State start(
        Discretization(box_mesh({.cells = {cells, 1}, .upper = {1, 1.0 / cells}}), 2, on_host()),
        water.state({{"h", where(x() < 0.5, 1, 0)}, {"u", 0}}));
    return cells * mean_error(flooded(water, start, 0.15), ritter);
  };
  const double coarse = error(8), fine = error(24);
  CHECK(fine < coarse / 2);
  CHECK(fine < 0.01);
}

TEST_CASE("water sloshes in Thacker's bowl") {
  // The surface stays plane, and the water moves as a whole by a cos(t), if the bottom is x² / 2 g.
  const Model bowl("shallow_water", 1, {{"gravity", 1}, {"bottom", x() * x() / 2}});
  const Expr exact = max(1 - pow(x() - 0.5 * cos(t()), 2), 0) / 2;
  const auto error = [&](int cells) {
    const State start(Discretization(box_mesh({.cells = {cells}, .lower = {-2}, .upper = {2}}), 3, on_host()),
                      bowl.state({{"h", exact}, {"u", 0}}));
    return mean_error(flooded(bowl, start, std::numbers::pi), exact);
  };
  // Water that had not moved would be off by 0.9.
  const double coarse = error(12), fine = error(36);
  CHECK(fine < coarse / 2);
  CHECK(fine < 0.02);
}

TEST_CASE("water circles in Thacker's round bowl") {
  const std::string element = GENERATE("simplex", "quadrilateral");
  CAPTURE(element);
  const Model bowl("shallow_water", 2, {{"gravity", 1}, {"bottom", (x() * x() + y() * y()) / 2}});
  const Expr exact = max(1 - pow(x() - cos(t()) / 2, 2) - pow(y() - sin(t()) / 2, 2), 0) / 2;
  const auto error = [&](int cells) {
    const Mesh box =
        box_mesh({.cells = {cells, cells}, .lower = {-1.5, -1.5}, .upper = {1.7, 1.7}, .element = element});
    const State start(Discretization(box, 2, on_host()), bowl.state({{"h", exact}, {"u", stack({0, 0.5})}}));
    return mean_error(flooded(bowl, start, 1.0), exact);
  };
  // Water that had not moved would be off by 0.6.
  const double coarse = error(6), fine = error(12);
  CHECK(fine < 0.6 * coarse);
  CHECK(fine < 0.1);
}

TEST_CASE("rain falls on dry land and gathers in the valley") {
  const int quadrature = GENERATE(0, 8);
  CAPTURE(quadrature);
  const Model valley("shallow_water", 1, {{"gravity", 1}, {"bottom", abs(x() - 0.5)}});
  ConservationLaw law = valley.law({{"default", "wall"}}, {.rhs = {{"h", 0.01}}});
  law.quadrature = quadrature;
  const State end = evolved(
      law, {Discretization(box_mesh({.cells = {12}}), 3, on_host()), valley.state({{"h", 0}, {"u", 0}})},
      2.0);
  CHECK(value_of(integral(kDepth), end) == Approx(0.02).epsilon(1e-12));
  CHECK(value_of(minimum(kDepth), end) >= 0);
  CHECK(value_of(integral(kDepth * abs(x() - 0.5)), end) < 0.02 / 6);  // A level film would give 0.02 / 4.
}

TEST_CASE("a discharge floods a dry channel") {
  const Model water("shallow_water", 1, {{"gravity", 1}});
  const auto error = [&](int cells) {
    const State start(Discretization(box_mesh({.cells = {cells}}), 2, on_host()),
                      water.state({{"h", 0}, {"u", 0}}));
    const State end = evolved(water.law({{"xmin", "inflow", {{"m", 1}}}, {"xmax", "outflow"}}), start, 0.25);
    CHECK(value_of(integral(kDepth), end) == Approx(0.25).epsilon(0.01));
    // It enters at the critical depth 1, and spreads in a fan whose front has the speed 3.
    return mean_error(end, pow(max(1 - x() / (3 * t()), 0), 2));
  };
  const double coarse = error(64), fine = error(192);
  CHECK(fine < coarse / 2);
  CHECK(fine < 0.01);
}

TEST_CASE("a step with a shore on OpenCL is that of the host") {
  if (!has_opencl()) return;
  const Model beach("shallow_water", 2, {{"bottom", x() - 0.6}});
  const Cells kind = GENERATE(Cells::Quadrilaterals, Cells::Triangles);
  const auto stepped = [&](const DiscretizationOptions& options) {
    State state(Discretization(sample_mesh({.kind = kind, .cells = 3}), 2, options),
                beach.state({{"h", max(0.6 - x() + 0.1 * y(), 0)}, {"u", 0}}));
    // A single stage has the fewest kernels to build.
    Stepper(runge_kutta({.a = {{0}}, .b = {1}}), right_hand_side(beach.law({{"default", "wall"}})), 1e-3)
        .advance(state, Steps{3});
    return state["m"].values();
  };
  const std::vector<double> on_the_host = stepped(on_host());
  CHECK(magnitude(on_the_host) > 1e-4);
  CHECK(distance(on_the_host, stepped({})) < 1e-11);
}

}  // namespace opflow::test
