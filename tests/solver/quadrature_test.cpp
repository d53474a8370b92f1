#include <opflow/core/expr/parser.hpp>

#include "support/catch.hpp"
#include "support/equations.hpp"
#include "support/specimens.hpp"

namespace opflow::test {

TEST_CASE("pointwise code under on_quadrature is integrated exactly up to the degree") {
  const Specimen shape = GENERATE(from_range(all_shapes(kAffine)));
  const int d = shape.dimension, degree = GENERATE(6, 11, 22);
  if (shape.kind && degree == 22) return;
  CAPTURE(shape, degree);
  const Discretization dg(shape.mesh(2), 2, on_host());
  const Fields given{{"u", dg.interpolate(x() * x())}};
  const Expr power = pow(input("u"), 2) * pow(x(), degree - 4);  // x^degree
  const auto value = [&](const Expr& e) { return dg.evaluate(e, given).value(); };

  CHECK(value(integral(on_quadrature(power, degree))) == Approx(1.0 / (degree + 1)).epsilon(1e-13));
  CHECK(value(integral(power)) != Approx(1.0 / (degree + 1)).epsilon(1e-6));
  CHECK(value(norm(on_quadrature(input("u") * x(), degree))) == Approx(std::sqrt(1.0 / 7)).epsilon(1e-13));
  CHECK(value(integral(on_quadrature(pow(length(grad(input("u"))), 6), degree))) ==
        Approx(64.0 / 7).epsilon(1e-12));
  if (d > 1)
    CHECK(value(integral(on_quadrature(avg(power, {{"default", {}}}), degree), "ymin")) ==
          Approx(1.0 / (degree + 1)).epsilon(1e-13));
}

TEST_CASE("the divergence theorem holds between the volume's grid and the faces'") {
  const Specimen shape = GENERATE(from_range(all_shapes(kAffine)));
  // Lobatto's rule is not exact, and a pyramid's derivatives are projections.
  if (shape.is_collocated() || shape.kind == Cells::Pyramids || shape.kind == Cells::Mixed3) return;
  CAPTURE(shape);
  const int d = shape.dimension, degree = shape.kind ? 6 : 5;
  const Discretization dg(shape.mesh(2), 2, on_host());
  const Expr u = input("u"), v = input("v"), flux = u * v;
  const Fields given{{"u", noise(dg)}, {"v", noise(dg, Shape{d}, 2)}};
  const Expr weak =
      lift(on_quadrature(interior(dot(flux, normal())), 6)) - weak_div(on_quadrature(flux, degree));
  const Expr strong = project(on_quadrature(dot(grad(u), v) + u * div(v), degree));
  CHECK(distance(dg.evaluate(weak, given).values(), dg.evaluate(strong, given).values()) < 1e-10);
  CHECK(dg.evaluate(sum(mass(on_quadrature(u * u, 4))), given).value() ==
        Approx(std::pow(dg.evaluate(norm(u), given).value(), 2)).epsilon(1e-13));
}

TEST_CASE("values on a grid can be results and arguments") {
  const Discretization dg(rough_box(2, 2), 2, on_host());
  const Field sampled = dg.evaluate(on_quadrature(pow(x(), 5), 5));
  CHECK(sampled.type().domain == Domain::volume(5));
  const Field copied = dg.field(sampled.values(), sampled.type());
  CHECK(dg.evaluate(parse("integral(annotate(f, volume(5)) - y^3)"), {{"f", copied}}).value() ==
        Approx(1.0 / 6 - 1.0 / 4).epsilon(1e-13));
}

TEST_CASE("over-integration changes nothing in a linear law, and conserves in a nonlinear one") {
  const Specimen shape = GENERATE(from_range(all_shapes(kAffine)));
  CAPTURE(shape);
  const int d = shape.dimension;
  const Discretization walled(shape.mesh(2), 3, on_host());
  const Fields sound{{"p", noise(walled)}, {"u", noise(walled, Shape{d}, 2)}};
  ConservationLaw linear = acoustics(d);
  const Fields nodal = bind(right_hand_side(linear), walled)(sound);
  linear.quadrature = 6;
  for (const auto& [name, rate] : bind(right_hand_side(linear), walled)(sound))
    CHECK(distance(rate.values(), nodal.at(name).values()) < 1e-12 * magnitude(rate.values()));

  const Discretization periodic(
      shape.kind ? sample_mesh({.kind = *shape.kind, .periodic = true}) : periodic_box(d, 2), 2, on_host());
  const auto around = [&](double mean, const Shape& shape, unsigned seed) {
    return periodic.evaluate(mean + input("r") / 10, {{"r", noise(periodic, shape, seed)}});
  };
  ConservationLaw gas = euler(d);
  gas.quadrature = GENERATE_COPY(5, shape.kind ? 8 : 21);
  for (const auto& [name, rate] : bind(right_hand_side(gas), periodic)(
           {{"rho", around(1, {}, 1)}, {"m", around(0.2, {d}, 2)}, {"energy", around(3, {}, 3)}}))
    CHECK(magnitude(periodic.evaluate(integral(input("r")), {{"r", rate}}).values()) <
          1e-14 * magnitude(rate.values()));
}

TEST_CASE("a term on a grid balances one at the nodes") {
  const Specimen shape = GENERATE(from_range(other_shapes(kAnyForm)));
  CAPTURE(shape);
  const Discretization dg(shape.mesh(2), 2, on_host());
  const Expr one = input("one"), n = normal();
  const auto size = [&](const Expr& e) {
    return magnitude(dg.evaluate(e, {{"one", dg.interpolate(1)}}).values());
  };
  CHECK(size(weak_grad(on_quadrature(one, 7)) - lift(interior(one) * n)) < 1e-10);
  CHECK(size(weak_grad(one) - lift(on_quadrature(interior(one) * n, 7))) < 1e-10);
  CHECK(size(project(on_quadrature(one, 7)) - 1) < 1e-12);
}

TEST_CASE("grids that do not fit are type errors with a way out") {
  const auto [text, cause, fix] = GENERATE(table<const char*, const char*, const char*>({
      {"on_quadrature(grad(u), 4) * grad(v)", "quadrature points of degree 4", "on_quadrature(grad(v), 4)"},
      {"on_quadrature(x, 4) + on_quadrature(x, 6)", "degree 6", "the same degree"},
      {"grad(on_quadrature(x, 4))", "grad needs values at the nodes", "project(on_quadrature(x, 4))"},
      {"jump(on_quadrature(x, 4))", "jump needs values at the nodes", "apply on_quadrature last"},
      {"on_quadrature(on_quadrature(x, 4), 5)", "needs values at the nodes", "project("},
      {"on_quadrature(x, 31)", "no quadrature rule of degree 31", "from 1 to 30"},
      {"annotate(on_quadrature(x, 4), volume)", "is annotated as on the volume", "converts nothing"},
  }));
  CHECK_THROWS_WITH(Operator({{"r", parse(text)}}), says(cause) && says(fix));
}

}  // namespace opflow::test
