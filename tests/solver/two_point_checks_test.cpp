// A typed two-point flux is refused if it is wrong, and only then.
#include <opflow/core/expr/parser.hpp>
#include <opflow/solver/stepping/stepper.hpp>

#include "support/catch.hpp"
#include "support/errors.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

State after(const ConservationLaw& law, State state, const Until& until, const Fields& arguments = {}) {
  Stepper(lsrk4(), right_hand_side(law), automatic_step(law), arguments).advance(state, until);
  return state;
}

ConservationLaw two_point_law(const std::string& two_point_flux, const std::string& flux = "") {
  ConservationLaw law{.fields = {input("u")},
                      .wave_speed = parse("10 + 0 * u"),
                      .two_point_flux = {{"u", parse(two_point_flux)}},
                      .shock_capturing = ShockCapturing::Never};
  if (!flux.empty()) law.flux = {{"u", parse(flux)}};
  return law;
}

void start_scalar(const ConservationLaw& law, const Expr& initial, DType precision = DType::Float64) {
  const Discretization dg(periodic_box(1, 3), 2, on_host(precision));
  Fields arguments;
  if (to_string(law.two_point_flux.at("u")).find('k') != std::string::npos)
    arguments.emplace("k", dg.interpolate(1 + x() * (1 - x())));
  after(law, {dg, {{"u", initial}}}, Steps{1}, arguments);
}

/// Ranocha's flux has a `kinetic_share` of 1/2.
void start_gas(double kinetic_share, const Expr& density, double speed, const Expr& pressure,
               DType precision) {
  const Expr rho = input("rho"), m = input("m"), energy = input("E"), n = normal();
  const Expr u = m / rho, p = 0.4 * (energy - dot(m, u) / 2), mass = log_mean(rho) * dot(avg(u), n);
  const Expr work = dot(interior(p) * exterior(u) + exterior(p) * interior(u), n) / 2;
  const Expr kinetic = kinetic_share * dot(interior(u), exterior(u));
  const ConservationLaw law{
      .fields = {rho, m, energy},
      .flux = {{"rho", m}, {"m", outer(m, u) + p * identity(2)}, {"E", (energy + p) * u}},
      .wave_speed = abs(dot(u, n)) + sqrt(1.4 * p / rho),
      .two_point_flux = {{"rho", mass},
                         {"m", mass * avg(u) + sqrt(interior(p) * exterior(p)) * n},
                         {"E", mass * (kinetic + 2.5 / log_mean(rho / p)) + work}},
      .shock_capturing = ShockCapturing::Never};
  const Discretization dg(box_mesh({.cells = {2, 2}, .periodic = {true}, .element = "quadrilateral"}), 1,
                          on_host(precision));
  State state(dg, {{"rho", density},
                   {"m", density * stack({speed, 0})},
                   {"E", 2.5 * pressure + density * speed * speed / 2}});
  Stepper(lsrk4(), right_hand_side(law), 1e-12).advance(state, Steps{1});
}

}  // namespace

TEST_CASE("a wrong two-point flux is refused, whatever the state") {
  const Expr initial = parse(GENERATE("0", "1", "sin(2 * pi * x)"));
  CAPTURE(initial);
  const auto check = [&](const ConservationLaw& law, const std::string& cause) {
    CHECK_THROWS_WITH(start_scalar(law, initial), says("flux of 'u'") && says(cause) && says("hint"));
  };
  check(two_point_law("interior(u) * avg(u) / 2 * n"), "not symmetric");
  check(two_point_law("avg(u) * n + jump(u) / 2"), "not symmetric");
  check(two_point_law("interior(k) * avg(u) * n"), "not symmetric");
  check(two_point_law("interior(2 + sin(2 * pi * x)) * avg(u) * n"), "not symmetric");
  check(two_point_law("interior(1 + t * x) * avg(u) * n"), "not symmetric");
  check(two_point_law("avg(u^2) / 2"), "not linear in n");
  check(two_point_law("avg(u) * abs(n)"), "not linear in n");
  check(two_point_law("avg(u^2) * n", "u^2 / 2"), "not consistent");
  check(two_point_law("avg(k * u) * n", "u"), "not consistent");
  check(two_point_law("jump(u^3) / (6 * jump(u)) * n"), "sides are equal");
}

TEST_CASE("a right two-point flux passes, in any unit and precision") {
  const DType precision = GENERATE(DType::Float64, DType::Float32);
  const Expr initial = parse(GENERATE("0", "1e-12 * sin(2 * pi * x)", "1 + x * (1 - x)"));
  CAPTURE(precision, initial);
  for (const ConservationLaw& law :
       {two_point_law("(2 * avg(u)^2 + avg(u^2)) * 0.1666667 * n", "u^2 / 2"),
        two_point_law("avg(k) * (1 + x) * avg(u) * n", "(1 + x) * k * u"),
        two_point_law("avg(expm1(u)) * n", "exp(u) - 1"),
        two_point_law("avg(2 * sin(u / 2)^2) * n", "1 - cos(u)"),
        two_point_law("avg(where(x < 1 / 3, 1, 2) * u) * n", "where(x < 1 / 3, u, 2 * u)")})
    CHECK_NOTHROW(start_scalar(law, initial, precision));
}

TEST_CASE("a gas's two-point flux is judged rightly at rest, near vacuum and at any scale") {
  const DType precision = GENERATE(DType::Float64, DType::Float32);
  const auto [density, speed, pressure] =
      GENERATE(table<std::string, double, std::string>({{"1", 0, "1"},
                                                        {"1e-9", 0, "1e3"},
                                                        {"1e3", 0, "1e9"},
                                                        {"1", 100, "0.1"},
                                                        {"1e-8 + x^4", 1, "1e-5 + x^4"}}));
  CAPTURE(precision, density, speed, pressure);
  CHECK_NOTHROW(start_gas(0.5, parse(density), speed, parse(pressure), precision));
  CHECK_THROWS_WITH(start_gas(1, parse(density), speed, parse(pressure), precision),
                    says("two_point_checks_test.cpp") && says("flux of 'E' is not consistent"));
}

TEST_CASE("Chandrashekar's flux passes") {
  const DType precision = GENERATE(DType::Float64, DType::Float32);
  const double speed = GENERATE(0.0, 1e-3, 30.0);
  CAPTURE(precision, speed);
  const Expr rho = input("rho"), m = input("m"), energy = input("E"), n = normal();
  const Expr u = m / rho, p = 0.4 * (energy - m * u / 2), beta = rho / (2 * p);
  const Expr mass = log_mean(rho) * avg(u) * n, momentum = mass * avg(u) + avg(rho) / (2 * avg(beta)) * n;
  const ConservationLaw law{
      .fields = {rho, m, energy},
      .flux = {{"rho", m}, {"m", m * u + p}, {"E", (energy + p) * u}},
      .wave_speed = abs(u) + sqrt(1.4 * p / rho),
      .two_point_flux = {{"rho", mass},
                         {"m", momentum},
                         {"E", mass * (1.25 / log_mean(beta) - avg(u * u) / 2) + momentum * avg(u)}},
      .shock_capturing = ShockCapturing::Never};
  const Expr density = 1.5 + sin(2 * pi() * x());
  const State start(Discretization(periodic_box(1, 4), 3, on_host(precision)),
                    {{"rho", density}, {"m", density * speed}, {"E", 2.5 + density * speed * speed / 2}});
  CHECK_NOTHROW(after(law, start, Steps{1}));
}

TEST_CASE("a two-point flux for positive states alone is tried on those") {
  const Expr initial = parse(GENERATE("0.1 + x * (1 - x)", "3"));
  CHECK_NOTHROW(start_scalar(two_point_law("log_mean(u) * n", "abs(u)"), initial));
  CHECK_NOTHROW(start_scalar(two_point_law("sqrt(interior(u) * exterior(u)) * n", "u"), initial));
  CHECK_THROWS_WITH(start_scalar(two_point_law("log_mean(u) * n", "sqrt(u)"), initial),
                    says("not consistent"));
}

TEST_CASE("a two-point flux takes no grid, no derivative and no face") {
  ConservationLaw on_grid = two_point_law("avg(u) * n");
  on_grid.quadrature = 6;
  CHECK_THROWS_WITH(right_hand_side(on_grid), says("quadrature = 6") && says("leave out"));
  CHECK_THROWS_WITH(right_hand_side(two_point_law("avg(u - grad(u)) * n")), says("viscous_flux.u"));
  CHECK_THROWS_WITH(right_hand_side(two_point_law("avg(u) * face_area() * n", "u")), says("between nodes"));
}

TEST_CASE("the checks of a flux hold for a two-point flux alone") {
  const State hump(Discretization(box_mesh({.cells = {8}}), 3, on_host()),
                   {{"u", parse("exp(-(10 * x - 1)^2)")}});
  ConservationLaw law = two_point_law("avg(u) * n");
  law.boundaries = {{"default", {}}};
  law.wave_speed = 0.2;
  CHECK_THROWS_WITH(after(law, hump, 0.5), says("as fast as 1"));
  law.wave_speed = 1;
  CHECK_THROWS_WITH(after(law, hump, 0.7), says("the flow enters"));
}

TEST_CASE("a two-point flux is continuous across a material, beside a field with a plain flux") {
  const Expr u = input("u"), dye = input("dye"), speed = where(x() < 0.5, 1, 4);
  const ConservationLaw law{.fields = {u, dye},
                            .flux = {{"dye", speed * dye}},
                            .wave_speed = speed,
                            .boundaries = {{"xmin", {{"u", 1}, {"dye", 2}}}, {"xmax", {}}},
                            .two_point_flux = {{"u", avg(speed) * avg(u) * normal()}}};
  const State end =
      after(law, {Discretization(box_mesh({.cells = {4}}), 2, on_host()), {{"u", 0.0}, {"dye", 0.0}}}, 3.0);
  CHECK(end.evaluate(maximum(abs(speed * u - 1) + abs(speed * dye - 2))).value() < 1e-5);
}
