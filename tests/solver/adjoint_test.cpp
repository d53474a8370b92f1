#include <opflow/core/base/error.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/pairs.hpp>
#include <opflow/core/expr/shocks.hpp>
#include <opflow/solver/linear/linear_solver.hpp>
#include <opflow/solver/table.hpp>

#include "support/interfaces.hpp"
#include "support/specimens.hpp"
#include "support/transposes.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// A field, a value for each element, and a number.
Fields variables(const Discretization& dg) {
  return {{"u", noise(dg)}, {"e", noise(dg, Domain::element(), 2)}, {"c", 0.7}};
}

void check_each(const std::vector<Expr>& all, const Discretization& dg) {
  for (const Expr& e : all) {
    CAPTURE(to_string(e));
    check_adjoint({{"result", e}}, dg, variables(dg));
  }
}

void check_equal(const Expr& found, const Expr& expected, const Discretization& dg) {
  CAPTURE(to_string(found));
  const std::vector<double> values = dg.evaluate(expected, variables(dg)).values();
  CHECK(magnitude(values) > 0);
  CHECK(distance(dg.evaluate(found, variables(dg)).values(), values) < 1e-12 * magnitude(values));
}

/// a × b at each node.
Expr times_on_host(const Expr& a, const Expr& b) {
  const auto body = [](std::span<const std::vector<double>> arguments, std::span<double> result) {
    std::ranges::transform(arguments[0], arguments[1], result.begin(), std::multiplies());
  };
  return call({"times", Type(Domain::volume(), Shape{}), body}, {a, b});
}

/// The same with its derivatives, which have theirs up to this order.
Expr smooth_times(const Expr& a, const Expr& b, int order) {
  if (order == 0) return times_on_host(a, b);
  const auto times = [order](const Expr& p, const Expr& q) { return smooth_times(p, q, order - 1); };
  return with_derivatives(times_on_host(a, b), {a, b},
                          {[&](const std::vector<Expr>& d) { return times(d[0], b) + times(a, d[1]); },
                           [&](const Expr& w) { return std::vector{times(w, b), times(a, w)}; }});
}

}  // namespace

TEST_CASE("gradients that are known") {
  const Discretization dg(GENERATE(rough_box(2, 2), bent_box(2, 2, 2)), 2, on_host());
  const Expr u = input("u"), e = input("e"), c = input("c");
  check_equal(adjoint(pow(norm(u), 2), u), 2 * mass(u), dg);
  check_equal(adjoint(probe(u, stack({0.3, 0.4})), u, 3), mass(point_source(3, stack({0.3, 0.4}))), dg);
  check_equal(adjoint(integral(exp(c * u)), c), integral(u * exp(c * u)), dg);
  check_equal(adjoint(e * e * u, e, x()), 2 * e * element_sum(u * x()), dg);
  // The weight is a constant, although it is made of the variable.
  check_equal(adjoint(u * u, u, u), 2 * u * u, dg);
  check_equal(tangent(adjoint(sum(sin(u)), u), u, x()), -sin(u) * x(), dg);
  const NamedExprs product{{"g", adjoint(sin(c) * u, c, u)}};
  check_equal(substitute(product, {{"c", 0.0}})[0].second, sum(u * u), dg);
}

TEST_CASE("the adjoint of each kind of operation is its tangent's transpose, on each shape") {
  std::vector<Specimen> all = all_shapes({Form::Affine, Form::Curved});
  all.insert(all.end(), {bent_simplices(2), bent_simplices(3)});
  const Specimen specimen = GENERATE_COPY(from_range(all));
  CAPTURE(specimen);
  const int d = specimen.dimension;
  const Expr u = input("u"), e = input("e"), c = input("c"), s = u * u * c + e * x(), n = normal();
  const Expr point = stack(std::vector<Expr>(d, 0.37));
  const Boundaries sides{{"xmin", {{"u", c * u * u * n[0]}}}, {"default", {}}};
  check_each(
      {
          e * div(s * grad(s)) + c * weak_div(s * position(d)) + inverse_mass(u * mass(s)),
          lift(max(interior(abs(s)), exterior(abs(s), sides)) * jump(s, sides) * n) +
              e * lift(avg(e, sides) * n),
          weak_grad(on_quadrature(s, 8)) * project(on_quadrature(s, 5)) +
              lift(on_quadrature(jump(s, sides) * n, 5)),
          exterior(element_mean(s) + element_maximum(s) * grad(s)[0], sides) +
              element_minimum(jump(s, sides)),
          u * integral(s) + maximum(s) + norm(s) + norm(jump(s, sides)) + integral(s, "xmin") +
              sum(avg(s, sides)),
          probe(s, point) * u + point_source(s, point) + exponential_filter(s, 0, 4, 1) +
              from_modes(to_modes(s) * u),
          exp(complex(u, e)) * lift(jump(complex(s, u), sides)),
          on_boundary(s, "xmax"),
      },
      {specimen.mesh(2), d == 3 && specimen.kind != Cells::Hexahedra ? 1 : 2, on_host()});
}

TEST_CASE("the adjoint passes through pairs, limiters, tables and interfaces") {
  const Expr u = input("u"), e = input("e"), c = input("c");
  for (const Mesh& mesh :
       {periodic_box(1, 3), sample_mesh({Cells::Quadrilaterals, Form::Curved, 3, /*periodic=*/true})}) {
    const Expr flux = c * log_mean(2 + u) * dot(avg(position(mesh.dimension())), normal());
    check_each({flux_differences(flux) + subcell_differences(flux, Pairs::OneSided) + lumped_lift(flux)},
               {mesh, 3, on_host()});
  }
  const Boundaries sides{{"plate", {{"u", c * u * u}}}, {"default", {{"u", -u}}}};
  check_each({lift(exterior(sin(u) * e, sides) * interior(u)), nodal_values(u * u * e),
              element_mean(u) + limiter_factor(u + 0.6, 0.1) * (u - element_mean(u)),
              artificial_viscosity(shock_sensor(u), 1 + e * e) * u,
              table({-1, 0, 0.5, 1}, {2, 1, 3, 0}, c * u) + table({0, 1}, {1, 3}, c)},
             {Mesh(box_with_plate(2)), 2, on_host()});
}

TEST_CASE("the gradient by a complex field is the conjugate transpose, and values on faces have one") {
  const Discretization dg(sample_mesh({Cells::Mixed3}), 1, on_host());
  const Expr u = input("u"), z = input("z"), f = input("f");
  const Fields given{{"z", dg.evaluate(complex(u, u * u), variables(dg))},
                     {"f", dg.evaluate(jump(u, {{"default", {}}}), variables(dg))}};
  check_adjoint({{"a", lift(f * f * interior(z * abs(z)))}, {"b", norm(z) * f}}, dg, given);
  CHECK(distance(dg.evaluate(adjoint(complex(0, 1) * z, z, z), given).values(),
                 dg.evaluate(complex(0, -1) * z, given).values()) == 0);
}

TEST_CASE("a branch that is not taken adds nothing to a gradient, even where its own is not finite") {
  const Discretization dg(rough_box(1, 6), 2, GENERATE(from_range(backends())));
  const Expr u = input("u"), e = input("e"), shared = log(u);
  check_equal(
      adjoint(where(u > 0, exp(2 * log(u)), u) + where(u > 0.5, shared, 0) + where(u > 0.2, shared, 0), u),
      where(u > 0, 2 * u, 1) + where(u > 0.5, 2 / u, where(u > 0.2, 1 / u, 0)), dg);
  // A whole element's choice reaches through its derivatives, however it is written.
  for (const Expr& positive : {e > 0, e + 0 * sin(u) * u + where(u > 9, u, 0) > 0})
    check_equal(adjoint(where(positive, grad(sqrt(e) * u), u), u),
                where(e > 0, sqrt(e) * adjoint(grad(u), u), 1), dg);
}

TEST_CASE("an upwind flux has the derivative of the central one where the flow stands still") {
  const Discretization dg(periodic_box(1, 4), 2, on_host());
  const Expr u = input("u"), c = input("c"), along = (c - 0.7) * normal();
  const Expr central = integral(x() * lift(along * avg(u)));
  for (const Expr& flux : {max(along, 0) * interior(u) + min(along, 0) * exterior(u),
                           max(0, along) * interior(u) - max(-along, 0) * exterior(u),
                           along * avg(u) + abs(along) * jump(u) / 2}) {
    check_equal(tangent(integral(x() * lift(flux)), c, 1), tangent(central, c, 1), dg);
    check_equal(adjoint(integral(x() * lift(flux)), c), tangent(central, c, 1), dg);
  }
}

TEST_CASE("a host function takes part with the derivatives that it is given") {
  const Discretization dg(rough_box(1, 4), 2, on_host());
  const Expr u = input("u"), c = input("c"), a = sin(u), b = c * grad(u);
  const Expr plain = sum(sin(grad(a * b)) * u), given = sum(sin(grad(smooth_times(a, b, 2))) * u);
  check_equal(tangent(given, u, x()), tangent(plain, u, x()), dg);
  for (const Expr& by : {u, c}) {
    check_equal(adjoint(given, by), adjoint(plain, by), dg);
    check_equal(tangent(adjoint(given, by), u, x()), tangent(adjoint(plain, by), u, x()), dg);
    check_equal(adjoint(tangent(given, u, x()), by), adjoint(tangent(plain, u, x()), by), dg);
  }
}

TEST_CASE(
    "solvers take an adjoint as a linear operator, and a host function with its tangent as a nonlinear one") {
  const Discretization dg(rough_box(1, 4), 2, on_host());
  const Expr u = input("u"), w = input("w");
  const Expr transposed = adjoint(40 * u + u * u + lift(jump(sin(u), {{"default", {}}})) / 20, u, w) - x();
  const Fields given{{"u", noise(dg)}};
  const Field found =
      LinearSolver(bind({{"w", transposed}}, dg), {}, given).solve({{"w", 0.0}}).fields.at("w");
  CHECK(magnitude(dg.evaluate(transposed, {{"u", given.at("u")}, {"w", found}}).values()) < 1e-8);

  State state(dg, {{"u", 1.0}});
  solve_steady({{"u", 2 + x() - smooth_times(u, u, 1)}}, state);
  CHECK(distance(state["u"].values(), dg.interpolate(sqrt(2 + x())).values()) < 1e-8);
}

TEST_CASE("in float32 a gradient has the digits of float32") {
  const Expr u = input("u"), c = input("c");
  const Expr e =
      integral(pow(lift(jump(c * u * u, {{"default", {{"u", c * x()}}}})) / 50 + sin(c * t() * u), 2));
  const auto gradients = [&](DType precision) {
    const Discretization dg(rough_box(2, 2), 2, on_host(precision));
    return bind(adjoint({{"e", e}}, {{"e", 1}}, {"u", "c", "t"}),
                dg)({{"u", noise(dg)}, {"c", 0.7}, {"t", 2.0}});
  };
  const Fields exact = gradients(DType::Float64);
  for (const auto& [name, found] : gradients(DType::Float32)) {
    CHECK(found.type().dtype == DType::Float32);
    CHECK(distance(found.values(), exact.at(name).values()) < 1e-5 * magnitude(exact.at(name).values()));
  }
}

TEST_CASE("a gradient is refused where a derivative is missing, and is never taken for zero") {
  const Discretization dg(rough_box(2, 1), 1, on_host());
  const Expr u = input("u"), c = input("c"), product = times_on_host(u, c * x());
  const auto evaluate = [&](const Expr& e) { return dg.evaluate(e, variables(dg)); };
  CHECK_THROWS_WITH(evaluate(adjoint(product, u)),
                    says("'times' has no derivative") && says("adjoint_test.cpp"));
  check_equal(adjoint(u * times_on_host(x(), c * x()), u), c * x() * x(), dg);

  const Expr by_u =
      with_derivatives(product, {u}, {.adjoint = [&](const Expr& w) { return std::vector{w * c * x()}; }});
  check_equal(adjoint(by_u, u), c * x(), dg);
  CHECK_THROWS_WITH(evaluate(adjoint(by_u, c)), says("no derivative by 'c'"));
  CHECK_THROWS_WITH(evaluate(tangent(by_u, c, 1)), says("no derivative by 'c'"));
  CHECK_THROWS_WITH(evaluate(tangent(by_u, u, 1)), says("has no tangent"));
  CHECK_THROWS_WITH(evaluate(with_derivatives(product, {u}, {[](const auto& d) { return grad(d[0]); }})),
                    says("does not fit"));
  CHECK_THROWS_WITH(
      with_derivatives(product, {u}, {.adjoint = [](const Expr&) { return std::vector<Expr>(); }}),
      says("0 gradients for 1 arguments"));
}

TEST_CASE("an adjoint's variables and weights are checked") {
  const Discretization dg(rough_box(2, 1), 1, on_host());
  const Expr u = input("u");
  for (const Expr& weight : {grad(u), interior(u), complex(u, u)})
    CHECK_THROWS_WITH(dg.evaluate(adjoint(u * u, u, weight), variables(dg)), says("cannot be weighted by"));
  CHECK_THROWS_WITH(dg.evaluate(adjoint(u * normal()[0], u), variables(dg)), says("interior(u)"));
  CHECK_THROWS_WITH(adjoint(sin(2 * u), 2 * u), says("taken by inputs"));
  CHECK_THROWS_WITH(adjoint({{"rate", u * u}}, {{"rate", 1}}, {"v"}), says("no input 'v'"));
  const Fields whole{{"u", dg.evaluate(cast(4 * u, DType::Int32), variables(dg))}};
  CHECK_THROWS_WITH(dg.evaluate(adjoint(sin(u), u), whole), says("no gradient by 'u'"));
}
