// Elastic waves against exact solutions, and the energy that the Riemann flux takes from them.
#include "running.hpp"
#include "support/shapes.hpp"

namespace opflow::test {
namespace {

const Model::Values kPoissonSolid{{"density", 1}, {"vp", std::sqrt(3)}, {"vs", 1}};

double elastic_error(const State& state, const Model::Values& exact) {
  return value_of(hypot(norm(input("v") - exact.at("v")), norm(input("stress") - exact.at("stress"))), state);
}

/// Of one wavelength to the unit, in Poisson's solid below y = 0.
Model::Values rayleigh_wave() {
  const double k = 2 * std::numbers::pi, c = std::sqrt(2 - 2 / std::sqrt(3));
  const double q = k * std::sqrt(1 - c * c / 3), s = k * std::sqrt(1 - c * c);
  const Expr phase = k * (x() - c * t()), fast = exp(q * y()), slow = 2 / (k * k + s * s) * exp(s * y());
  // The displacement is [f sin(phase), g cos(phase)].
  const Expr f = k * (fast - q * s * slow), g = -q * (fast - k * k * slow);
  const Expr df = k * q * (fast - s * s * slow), dg = -q * (q * fast - k * k * s * slow);
  const Expr shear = (df - k * g) * sin(phase);
  return {{"v", k * c * stack({-f * cos(phase), g * sin(phase)})},
          {"stress", stack({stack({(3 * k * f + dg) * cos(phase), shear}),
                            stack({shear, (k * f + 3 * dg) * cos(phase)})})}};
}

/// Each element is one of two materials. The odd ones may be a fluid.
Model checkered_solid(int dimension, double odd_vs) {
  const auto by_element = [](double odd, double even) { return where(in_region("odd"), odd, even); };
  return {"elasticity",
          dimension,
          {{"density", by_element(1, 3)}, {"vp", by_element(1.5, 4)}, {"vs", by_element(odd_vs, 2)}}};
}

/// A fluid in it has only a pressure.
State rough_state(const Model& solid, const Discretization& dg) {
  const int d = dg.mesh().dimension();
  const Expr m = input("m"), stress = where(solid["vs"] > 0, m + transpose(m), m[0][0] * identity(d));
  return {dg,
          solid.state({{"v", input("w")}, {"stress", stress}}),
          {{"w", noise(dg, Shape{d}, 1)}, {"m", noise(dg, Shape{d, d}, 2)}}};
}

}  // namespace

TEST_CASE("a Rayleigh wave converges at the order N + 1") {
  const auto [element, order] = GENERATE(std::pair("simplex", 2), std::pair("quadrilateral", 3));
  const Model solid("elasticity", 2, kPoissonSolid);
  const Model::Values exact = rayleigh_wave();
  const ConservationLaw law = solid.law({{"ymax", "free_surface"}, {"ymin", "absorbing", exact}});
  const auto error = [&, element = element, order = order](int cells) {
    const Box box{{2 * cells, cells}, {0, -0.5}, {1, 0}, {true, false}, element};
    const State start(Discretization(box_mesh(box), order, on_host()), solid.state(exact));
    return elastic_error(evolved(law, start, 0.3), exact);
  };
  CHECK(std::log2(error(3) / error(6)) > order + 0.8);
}

TEST_CASE("elastic waves reflect and pass between materials as their impedances say") {
  const double right_vs = GENERATE(1.0, 0.0);
  CAPTURE(right_vs);
  const auto by_side = [](const Expr& left, const Expr& right) { return where(x() < 0, left, right); };
  const Model solid("elasticity", 2,
                    {{"density", by_side(2, 3)}, {"vp", by_side(3, 4)}, {"vs", by_side(1.5, right_vs)}});
  // The velocity and the traction of a wave from the left, at the speed c1 there and c2 beyond.
  const auto wave = [&](double c1, double c2) {
    const double z1 = 2 * c1, z2 = 3 * c2, reflected = (z1 - z2) / (z1 + z2);
    const Expr in = sin(5 * (t() - x() / c1)), back = reflected * sin(5 * (t() + x() / c1));
    const Expr on = c2 > 0 ? (1 + reflected) * sin(5 * (t() - x() / c2)) : 0;
    return std::pair(by_side(in + back, on), by_side(z1 * (back - in), -z2 * on));
  };
  const auto [vx, xx] = wave(3, 4);
  const auto [vy, xy] = wave(1.5, right_vs);
  const Expr yy = (1 - 2 * pow(solid["vs"] / solid["vp"], 2)) * xx;
  const Model::Values exact{{"v", stack({vx, vy})}, {"stress", stack({stack({xx, xy}), stack({xy, yy})})}};

  const Box box{{6, 1}, {-0.5, 0}, {0.5, 0.2}, {false, true}};
  const State start(Discretization(box_mesh(box), 4, on_host()), solid.state(exact));
  // The fields' norms are about 2, and their interpolants miss by 1e-5.
  CHECK(elastic_error(evolved(solid.law({{"default", "absorbing", exact}}), start, 0.3), exact) < 5e-5);
}

TEST_CASE("elastic energy falls by just what the exact Riemann solution takes") {
  const Cells kind = GENERATE(Cells::Mixed2, Cells::Quadrilaterals, Cells::Mixed3);
  const double odd_vs = GENERATE(0.5, 0.0);
  CAPTURE(kind, odd_vs);
  const int d = dimension_of(kind);
  const Model solid = checkered_solid(d, odd_vs);
  const State state = rough_state(solid, {sample_mesh({.kind = kind, .periodic = true}), 2, on_host()});
  const Expr v = solid["v"], stress = solid["stress"], rho = solid["density"], n = normal();

  const Expr mu = rho * pow(solid["vs"], 2), bulk = rho * pow(solid["vp"], 2) - 2 * mu * (d - 1) / d;
  const Expr pressure = solid["p"] * identity(d);
  const Expr strain = where(mu > 0, (stress + pressure) / (2 * mu), 0) - pressure / (d * bulk);
  CHECK(value_of(maximum(abs(rho * dot(v, v) + trace(dot(strain, stress)) - 2 * solid["energy"])), state) <
        1e-12);

  const NamedExprs rates = right_hand_side(solid.law()).results();
  const Expr power = sum(dot(mass(rho * v), rates[0].second) + trace(dot(mass(strain), rates[1].second)));
  const auto loss = [&](const Expr& z, const Expr& traction, const Expr& velocity) {
    const Expr weight = where(avg(z) > 0, 1 / (4 * avg(z)), 0);  // Each face is met from both sides.
    return pow(norm(sqrt(weight) * traction), 2) +
           pow(norm(sqrt(weight * interior(z) * exterior(z)) * velocity), 2);
  };
  const Expr traction = dot(jump(stress), n), pushing = dot(traction, n), closing = dot(jump(v), n);
  const Expr lost = loss(rho * solid["vp"], pushing, closing) +
                    loss(rho * solid["vs"], traction - pushing * n, jump(v) - closing * n);
  CHECK(value_of(power, state) == Approx(-value_of(lost, state)).epsilon(1e-12));
}

TEST_CASE("a solid that moves with its rigid wall, under the load on its free sides, is left alone") {
  const Model solid = checkered_solid(3, 0.5);
  const Expr v = parse("[1, 2, 3]"), stress = parse("[[1, 2, 3], [2, 4, 5], [3, 5, 6]]");
  const Discretization dg(sample_mesh({Cells::Tetrahedra, Form::General}), 1, on_host());
  const State state(dg, solid.state({{"v", v}, {"stress", stress}}));
  const auto largest_rate = [&](const Model::Values& wall, const Model::Values& load) {
    const Operator rates =
        right_hand_side(solid.law({{"xmin", "rigid", wall}, {"default", "free_surface", load}}));
    return value_of(norm(rates.results()[0].second) + norm(rates.results()[1].second), state);
  };
  const Model::Values wall{{"v", v}}, load{{"traction", dot(stress, normal())}};
  CHECK(largest_rate(wall, load) < 1e-11);
  CHECK(largest_rate({}, load) > 1);
  CHECK(largest_rate(wall, {}) > 1);
}

TEST_CASE("stages that store one triangle of the stress give what whole ones do") {
  const Model solid = checkered_solid(3, 0.5);
  const Operator rates = right_hand_side(solid.law({{"default", "free_surface"}}));
  const State start = rough_state(solid, {sample_mesh({Cells::Tetrahedra, Form::Affine, 1}), 2, on_host()});
  const auto stepped = [&](const Method& method, const Operator& op) {
    State state = start;
    Stepper(method, op, 1e-3).advance(state, Steps{4});
    return state["stress"].values();
  };
  for (const Method& method :
       {lsrk4(), adams_bashforth(2)})  // Without its law, an operator tells of no symmetry.
    CHECK(distance(stepped(method, rates), stepped(method, Operator(rates.results()))) < 1e-13);
}

TEST_CASE("a force and a receiver may change places, and so may a moment and a strain gauge") {
  const Model solid = checkered_solid(2, 0.5);
  const Discretization dg(sample_mesh({Cells::Mixed2, Form::General}), 2, on_host());
  const auto after = [&](const Model::Source& source) {
    const ConservationLaw law =
        solid.law({{"ymax", "free_surface"}, {"xmin", "rigid"}, {"default", "absorbing"}},
                  {.rhs = solid.sources({source})});
    State state(dg, solid.state({{"v", 0}, {"stress", 0}}));
    Stepper(lsrk4(), right_hand_side(law), 0.004).advance(state, 0.4);
    return state;
  };
  const Expr here = parse("[0.2, 0.7]"), there = parse("[0.85, 0.3]"), wavelet = pow(sin(9 * t()), 2);
  const Expr f = parse("[1, 2]"), g = parse("[-3, 1]"), m = parse("[[1, 2], [2, -4]]"), v = solid["v"];
  const State pushed = after({"force", wavelet * f, here});
  CHECK(value_of(probe(dot(v, f), here), after({"force", wavelet * g, there})) ==
        Approx(value_of(probe(dot(v, g), there), pushed)).epsilon(1e-12));

  // By Betti's theorem, the velocity that a rate of moment makes is the strain that the force makes.
  const Expr mu = solid["density"] * pow(solid["vs"], 2), bulk = solid["density"] * pow(solid["vp"], 2) - mu;
  const Expr pressure = solid["p"] * identity(2),
             strain = (solid["stress"] + pressure) / (2 * mu) - pressure / (2 * bulk);
  CHECK(value_of(probe(dot(v, f), here), after({"moment_rate", wavelet * m, there})) ==
        Approx(value_of(probe(trace(dot(m, strain)), there), pushed)).epsilon(1e-12));
}

TEST_CASE("a moment acts by its rate, and a scalar one is an explosion") {
  const Model solid("elasticity", 2, kPoissonSolid);
  const Expr at = parse("[0.3, 0.4]"), growing = solid.sources({{"moment", t() * t(), at}}).at("stress");
  const State state({periodic_box(2, 2), 2, on_host()}, solid.state({{"v", 0}, {"stress", 0}}), {}, 3);
  CHECK(distance(state.evaluate(integral(growing)).values(), {-6, 0, 0, -6}) < 1e-12);
  CHECK_THROWS_WITH(solid.sources({{"moment", 1e15, at}}), says("changes in time"));
}

TEST_CASE("elasticity refuses speeds and stresses that no solid has") {
  const auto law = [](const Expr& vs) {
    return Model("elasticity", 3, {{"density", 1}, {"vp", 1}, {"vs", vs}}).law();
  };
  CHECK_THROWS_WITH(law(0.9), says("vp^2 - 4/3 vs^2"));
  const Discretization dg(periodic_box(3, 1), 1, on_host());
  const auto run = [&](const Expr& vs, const Expr& stress) {
    evolved(law(vs), State(dg, {{"v", parse("[0, 0, 0]")}, {"stress", stress}}), Steps{1});
  };
  CHECK_THROWS_WITH(run(x(), identity(3)), says("vp^2 - 4/3 vs^2"));
  CHECK_THROWS_WITH(run(0.5, outer(position(3), parse("[1, 0, 0]"))), says("'stress' is not symmetric"));
  CHECK_THROWS_WITH(Model("elasticity", 1, kPoissonSolid), says("no 1-D form"));
}

}  // namespace opflow::test
