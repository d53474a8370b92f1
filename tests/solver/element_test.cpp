#include <cstring>
#include <numeric>

#include <opflow/core/expr/parser.hpp>

#include "support/catch.hpp"
#include "support/specimens.hpp"

namespace opflow::test {

TEST_CASE("reductions within an element agree with its nodal values") {
  const Discretization dg(rough_box(2, 2), 3, on_host());
  const Fields given{{"u", noise(dg)}};
  const std::vector<double> u = given.at("u").values();
  const auto values = [&](const char* text) { return dg.evaluate(parse(text), given).values(); };
  std::vector<double> sums, maxima, minima;
  for (auto first = u.begin(); first != u.end(); first += 10) {
    sums.push_back(std::reduce(first, first + 10));
    maxima.push_back(*std::max_element(first, first + 10));
    minima.push_back(*std::min_element(first, first + 10));
  }
  CHECK(distance(values("element_sum(u)"), sums) < 1e-14);
  CHECK(values("element_maximum(u)") == maxima);
  CHECK(values("element_minimum(u)") == minima);
  CHECK(values("nodal_values(u)") == u);
  CHECK(distance(values("element_integral(div([u, x*u]))"),
                 values("element_integral(dot(interior([u, x*u]), n))")) < 1e-13);

  // The mean of x is that of the corners.
  const std::vector<double> means = values("element_mean(x)");
  for (std::int64_t e = 0; e < dg.mesh().element_count(); ++e)
    CHECK(3 * means[e] ==
          Approx(dg.mesh().vertex(e, 0)[0] + dg.mesh().vertex(e, 1)[0] + dg.mesh().vertex(e, 2)[0]));
}

TEST_CASE("inside exterior, an element's reduction is the neighbour's unless a side was chosen") {
  const Discretization dg(periodic_box(1, 4), 1, on_host());
  const auto values = [&](const char* text) { return dg.evaluate(parse(text)).values(); };
  CHECK(dg.evaluate(parse("maximum(abs(jump(element_mean(x))))")).value() == Approx(0.75));
  CHECK(values("exterior(interior(element_maximum(x)))") == values("interior(element_maximum(x))"));
}

TEST_CASE("modes are orthonormal and go by degree") {
  const Specimen shape = GENERATE(from_range(all_shapes(kAffine)));
  CAPTURE(shape);
  const Discretization dg(shape.mesh(2), 4, on_host());
  const Fields given{{"u", noise(dg)}, {"quadratic", dg.interpolate(pow(1 + x(), 2))}};
  const auto value = [&](const char* text) { return dg.evaluate(parse(text), given).value(); };
  CHECK(value("sum(element_sum(to_modes(u)^2) * element_volume())") ==
        Approx(value(shape.is_collocated() ? "norm(on_quadrature(u, 8))^2" : "norm(u)^2")).epsilon(1e-13));
  CHECK(value("norm(from_modes(to_modes(u)) - u)") < 1e-13);
  CHECK(value("maximum(abs(to_modes(quadratic)) * (mode_degree() > 2))") < 1e-14);
  CHECK(value("maximum(abs(to_modes(quadratic)) * (mode_degree() == 2))") > 1e-3);
}

TEST_CASE("filters scale each Legendre polynomial by their gain") {
  const Discretization dg(box_mesh({.cells = {1}, .lower = {-1}, .upper = {1}}), 3, on_host());
  const Expr p1 = x(), p2 = (3 * x() * x() - 1) / 2, p3 = (5 * pow(x(), 3) - 3 * x()) / 2, u = input("u");
  const Fields given{{"u", dg.interpolate(1 + p1 + p2 + p3)}, {"strength", 4.0}};
  const auto error = [&](const Expr& e) { return dg.evaluate(norm(e), given).value(); };
  const Expr damped = 1 + p1 + std::exp(-1) * p2 + std::exp(-4) * p3;
  CHECK(error(parse("exponential_filter(u, 1, 2, 4)") - damped) < 1e-14);
  CHECK(error(exponential_filter(u, 1, 2, input("strength")) - damped) < 1e-14);
  CHECK(error(parse("exponential_filter(u, 2, 8)") - (1 + p1 + p2)) < 1e-14);
  CHECK(error(parse("project_to_order(u, 1)") - (1 + p1)) < 1e-14);
  CHECK_THAT(bind({{"u", exponential_filter(u, 1, 2)}}, dg).explain(given).instructions, !says("#2"));
  CHECK_THROWS_WITH(parse("exponential_filter(u)"), says("too few") && says("a, cutoff, exponent"));
  for (const char* text :
       {"modal_filter(u, 0.5)", "project_to_order(u, -1)", "project_to_order(u, 0.5)",
        "exponential_filter(u, -1, 4)", "exponential_filter(u, 0, 0)", "exponential_filter(u, 0, 4, -1)"})
    CHECK_THROWS_WITH(parse(text), says("of " + std::string(text, std::strchr(text, '(')) + " is "));
}

TEST_CASE("on every shape a filter keeps means and low degrees, and takes out the others") {
  const Specimen shape = GENERATE(from_range(other_shapes(kStraightSided)));
  CAPTURE(shape);
  const Discretization dg(shape.mesh(2), 3, on_host());
  const Fields given{{"u", noise(dg)}, {"low", dg.interpolate(x() * y() + x())}, {"s", 4.0}};
  const auto size = [&](const char* text) { return magnitude(dg.evaluate(parse(text), given).values()); };
  CHECK(size("element_mean(exponential_filter(u, 0, 2) - u)") < 1e-14);
  CHECK(size("exponential_filter(low, 2, 2) - low") < 1e-13);
  CHECK(size("exponential_filter(u, 1, 2, 4) - exponential_filter(u, 1, 2, s)") < 1e-12);
  CHECK(size("shock_sensor(project_to_order(u, 2))") < 1e-25);
  CHECK(size("shock_sensor(u)") > 0.1);
}

TEST_CASE("a user's matrix acts on the nodes in the order of reference_nodes") {
  const Discretization dg(rough_box(2, 2), 1, on_host());
  const std::vector<double> nodes = dg.reference_nodes();
  std::vector<Expr> first_corner;  // Picks the value at vertex 0.
  for (std::size_t i = 0; i < nodes.size(); i += 3) first_corner.emplace_back(nodes[i]);
  const std::vector<double> values =
      dg.evaluate(apply_matrix(y(), stack(std::vector(3, stack(first_corner))))).values();
  for (std::int64_t i = 0; i < std::ssize(values); ++i)
    CHECK(values[i] == Approx(dg.mesh().vertex(i / 3, 0)[1]).margin(1e-15));

  CHECK_THROWS_WITH(dg.evaluate(apply_matrix(x(), identity(4))), says("shape [3, 3]"));
  CHECK_THROWS_WITH(dg.evaluate(apply_matrix(x(), input("a") * identity(3)), {{"a", 2.0}}),
                    says("must be constant"));
}

TEST_CASE("projection between orders is exact upward, and orthogonal downward") {
  const Mesh mesh = bent_box(2, 3, 3);
  const Discretization low(mesh, 2, on_host()), high(mesh, 4, on_host());
  const Field coarse = noise(low, Shape{2}), fine = noise(high, Shape{2}, 2);
  CHECK(distance(low.project(high.project(coarse)).values(), coarse.values()) < 1e-13);
  const Fields given{{"v", high.project(coarse)}, {"u", fine}, {"kept", high.project(low.project(fine))}};
  CHECK(magnitude(high.evaluate(parse("element_sum(v * mass(u - kept))"), given).values()) < 1e-15);
  CHECK_THROWS_WITH(Discretization(rough_box(2, 2), 2, on_host()).project(coarse), says("another mesh"));
}

TEST_CASE("a probe gives the polynomial's value at its point") {
  const Discretization line(rough_box(1, 3), 3, on_host()), cube(rough_box(3, 2), 3, on_host()),
      round(disk(2, 3), 3, on_host());
  CHECK(line.evaluate(parse("probe(x^3, 0.3)")).value() == Approx(0.027));
  CHECK(distance(cube.evaluate(parse("probe([x*y*z, y], [0.1, 0.7, 1/2])")).values(), {0.035, 0.7}) < 1e-14);
  CHECK(cube.evaluate(parse("probe(x + y + z, [1, 1, 1])")).value() == Approx(3));
  // Beyond the chord, and on the circle itself.
  CHECK(distance(round.evaluate(parse("probe([x, y], [0.96, 0.25])")).values(), {0.96, 0.25}) < 1e-13);
  CHECK(distance(round.evaluate(parse("probe([x, y], [0.6, 0.8])")).values(), {0.6, 0.8}) < 1e-13);

  CHECK_THROWS_WITH(round.evaluate(parse("probe(x, [0.8, 0.8])")), says("(0.8, 0.8) is outside the mesh"));
  CHECK_THROWS_WITH(round.evaluate(parse("probe(x, [0, 0, 0])")), says("a point with 2 coordinates"));
  CHECK_THROWS_WITH(line.evaluate(parse("probe(x, a)"), {{"a", 0.5}}), says("must be constant"));
}

}  // namespace opflow::test
