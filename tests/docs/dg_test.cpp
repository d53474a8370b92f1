// The derivation of the method, and the signs that the manual gives to the terms on faces.
#include "manual.hpp"

using namespace opflow;
using namespace opflow::test;

TEST_CASE("the derived weak and strong forms are the scheme that the fluxes give") {
  const Desk desk;
  const std::string weak = block("dg/an-example.toml");
  const std::string other = with_tables(
      weak, block(GENERATE("dg/an-example-2.toml", "dg/an-example-3.toml", "dg/an-example-4.toml")));
  CAPTURE(other);
  // A state that jumps inside the mesh and on its boundary, so that every term on faces acts.
  const std::vector<std::string> rough{"initial.q=sin(3 * x + y) + floor(4 * x) / 4 - floor(4 * y) / 8",
                                       "time.steps=3", "equation.shock_capturing=false"};
  CHECK(largest_difference(desk.run(weak, rough).state()["q"].values(),
                           desk.run(other, rough).state()["q"].values()) < 1e-13);
}

TEST_CASE("the derived weak form solves its equation") {
  const Desk desk;
  // The solution and its flux are polynomials that the elements hold, so only the steps cause an error.
  CHECK(norm_in(desk.run(block("dg/an-example.toml")).state(), input("q") - x() / 1.1) < 1e-8);
}

TEST_CASE("jump, avg and lift are what the derivation defines") {
  const Desk desk;
  const Discretization dg(box_mesh({.cells = {2}, .periodic = {true}}), 2);
  const Expr q = input("q"), left = x() < 0.5;
  const auto on_left = [&](const Expr& e) {
    return dg.evaluate(integral(where(left, e, 0)), {{"q", dg.interpolate(where(left, 5, 2))}}).value();
  };
  // The basis functions add up to 1, so a lift's integral is the sum over the element's two faces.
  CHECK(on_left(lift(jump(q))) == Approx(2 * (5 - 2)));
  CHECK(on_left(lift(avg(q))) == Approx(2 * 3.5));
  CHECK(on_left(lift(x() * normal())) == Approx(0.5));
}

TEST_CASE("on a boundary, a viscous flux adds to a field and a numerical flux takes from it") {
  const Desk desk;
  const Simulation rod = desk.run(R"toml(
mesh = { box = { cells = [2] }, order = 1 }
equation = { fields = ["c"], flux.c = "0 * c", wave_speed = 0, viscous_flux.c = "grad(c)" }
boundary.xmin = { numerical_flux.c = 0, viscous_flux.c = 3 }
boundary.xmax = { numerical_flux.c = 1, viscous_flux.c = 0 }
initial.c = 0
time.end = 0.1
)toml");
  CHECK(rod.state().evaluate(integral(input("c"))).value() == Approx((3 - 1) * 0.1));
}
