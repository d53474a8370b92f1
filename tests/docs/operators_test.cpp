// The manual's C++ on expressions, operators, meshes and linear solvers.
#include "manual.hpp"

using namespace opflow;
using namespace opflow::test;

TEST_CASE("an expression in C++ and as text has one value") {
  const Desk desk;
#include "expressions/expressions.cpp"
  const Discretization dg(box_mesh({.cells = {1, 1, 1}, .periodic = {true}}), 1);
  // On a periodic box, the jumps at its sides make up for the divergence.
  const Fields field{{"u", dg.interpolate(stack({x(), 0.0, 0.0}))}};
  CHECK(dg.evaluate(integral(a), field).value() == Approx(0).margin(1e-12));
  CHECK(dg.evaluate(norm(a), field).value() > 0.1);
  CHECK(dg.evaluate(norm(a - b), field).value() < 1e-12);
}

TEST_CASE("nothing flows through a mirroring wall") {
  const Desk desk;
  const Expr p = input("p"), u = input("u"), n = normal();
#include "expressions/faces.cpp"
  const Discretization dg(read_mesh(desk.write("square.msh", square_msh())), 1);
  const Fields fields{{"p", dg.interpolate(4)}, {"u", dg.interpolate(stack({x(), y()}))}};
  // Only the two other sides count: u leaves through one, and p jumps to 0 on both.
  CHECK(dg.evaluate(integral(lift(flux)), fields).value() == Approx(1 + 2 * 4 / 2.0));
}

TEST_CASE("the type error of the manual is the real one") {
  const Desk desk;
  const Discretization dg(box_mesh({.cells = {1, 1}}), 1);
  std::string shown = block("expressions/types.text");
  shown.replace(shown.find("wave.cpp:31"), 11, "...");
  try {
    dg.evaluate(div(2 * input("w")), {{"w", dg.interpolate(stack({x(), x(), x()}))}});
    FAIL("no error");
  } catch (const TypeError& error) {
    check_shown(shown, error.what());
  }
}

TEST_CASE("the dual of a tangent is a unit normal") {
  const Desk desk;
#include "expressions/geometric-algebra.cpp"
  const Discretization dg(box_mesh({.cells = {1, 1}}), 1);
  const Fields tangents{{"tangent", dg.evaluate(stack({3.0, 4.0}))}};
  CHECK(largest_difference(dg.evaluate(unit_normal, tangents).values(), {0.8, -0.6}) < 1e-15);
}

TEST_CASE("a submitted operator gives a gradient and a norm") {
  const Desk desk;
  desk.write("cavity.msh", square_msh());
#include "tutorial/10-call-an-operator-yourself.cpp"
  CHECK(size == Approx(std::sqrt(0.5 - std::sin(2.0) / 4)).epsilon(1e-4));
  CHECK(dg.evaluate(integral(input("q")[0]), {{"q", results["flux"]}}).value() == Approx(2 * std::sin(1.0)));
}

TEST_CASE("a host function takes the median") {
  const Desk desk;
  const Expr f = input("f");
#include "tutorial/11-go-beyond-the-language.cpp"
  const Discretization dg(box_mesh({.cells = {1}}), 2);
  const Field squares = dg.interpolate(pow(x(), 2));
  CHECK(dg.evaluate(maximum(centred), {{"f", squares}}).value() == Approx(1 - 0.25));
}

TEST_CASE("meshes come from a file, a box and arrays") {
  const Desk desk;
  desk.write("cavity.msh", square_msh());
#include "meshes/in-c.cpp"
  CHECK(cavity.element_count() == 2);
  CHECK(torus.periodic_pairs() == 2 * 16);
  CHECK(square.measure() == Approx(1));
  CHECK(house.measure() == Approx(1.25));
  CHECK(Discretization(square, 1).evaluate(integral(y() - x(), "inlet")).value() == Approx(0.5));
}

TEST_CASE("a view becomes a field") {
  const Desk desk;
  const Discretization dg(read_mesh(desk.write("survey.msh", square_msh())), 2);
#include "meshes/data-on-a-mesh.cpp"
  CHECK(largest_difference(c.values(), dg.interpolate(1 + x()).values()) < 1e-14);
}

TEST_CASE("the linear solvers solve two boundary value problems, and the matrix is the operator's") {
  const Desk desk;
  const Discretization dg(box_mesh({.cells = {4}}), 4);
#include "solvers/in-c.cpp"
  const double k = std::sqrt(10);
  const Field exact = dg.interpolate(x() - sinh(k * x()) / std::sinh(k));
  CHECK(largest_difference(answer.values(), exact.values()) < 1e-4);
  CHECK(report.residuals.back() <= 1e-10);
  CHECK(norm_in(state, u - x() * (1 - x()) / 2) < 1e-9);

#include "solvers/matrices.cpp"
  std::vector<double> second(matrix.columns);
  second[1] = 1;
  CHECK(entry.real() == Approx(dg.evaluate(0.1 * laplacian, {{"u", dg.field(second)}}).values()[0]));
  CHECK(sparse(0, 1).real() == Approx(entry.real()));

#include "solvers/eigenvalues.cpp"
  CHECK(slowest_decay == Approx(-std::numbers::pi * std::numbers::pi));
}
