// All backends share the compiler's passes, so these compare the host's results with mathematics.
#include "support/catch.hpp"
#include "support/specimens.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

double gap(const Discretization& dg, const Expr& a, const Expr& b, const Fields& arguments = {}) {
  return magnitude(dg.evaluate(a - b, arguments).values());
}

}  // namespace

TEST_CASE("derivatives are exact on polynomials of the element's degree") {
  const Specimen shape = GENERATE(from_range(all_shapes(kStraightSided)));
  const int d = shape.dimension, p = GENERATE(range(1, 9));
  if (shape.kind && p > 3 && d == 3) return;

  CAPTURE(shape, p);
  const Discretization dg(shape.mesh(2), p, on_host());
  const std::vector<Expr> slopes{0.5, -0.3, 0.2};
  const Expr a = stack({slopes.begin(), slopes.begin() + d}), s = dot(a, position(d)), u = input("u");
  const Fields given{{"u", dg.interpolate(pow(s, p))}};
  const Expr slope = p * pow(s, p - 1) * a;

  // Only round-off remains: about eps * p^4 / h for each derivative.
  CHECK(gap(dg, grad(u), slope, given) < 1e-11);
  CHECK(gap(dg, div(u * a), dot(a, slope), given) < 1e-11);
  CHECK(gap(dg, grad(grad(u)), p * (p - 1) * pow(s, std::max(p - 2, 0)) * outer(a, a), given) < 1e-9);
  CHECK(gap(dg, jump(u, {{"default", {}}}), 0, given) < 1e-14);
  if (d == 2) CHECK(gap(dg, curl(u), stack({slope[1], -slope[0]}), given) < 1e-11);
  if (d == 2) CHECK(gap(dg, curl(u * stack({1, 2})), 2 * slope[0] - slope[1], given) < 1e-11);
  if (d == 3) CHECK(gap(dg, curl(u * stack({0, 0, 1})), stack({slope[1], -slope[0], 0}), given) < 1e-11);
}

TEST_CASE("Gauss's theorem, integration by parts and the mass matrix hold for any nodal values") {
  const Specimen shape = GENERATE(from_range(all_shapes(kAnyForm)));
  const int d = shape.dimension, p = GENERATE_COPY(1, shape.kind && d == 3 ? 2 : 4);
  CAPTURE(shape, p);
  const Discretization dg(shape.mesh(2), p, on_host());
  const Fields given{{"u", noise(dg)}, {"w", noise(dg, {}, 2)}, {"v", noise(dg, Shape{d}, 3)}};
  const auto holds = [&](const Expr& a, const Expr& b) { return gap(dg, a, b, given) < 1e-10; };
  const Expr u = input("u"), w = input("w"), v = input("v"), n = normal(), outflow = dot(interior(v), n);

  CHECK(holds(integral(div(v)), integral(outflow)));
  if (shape.sums_by_parts()) {
    CHECK(holds(div(v), lift(outflow) - weak_div(v)));
    CHECK(holds(grad(u), lift(interior(u) * n) - weak_grad(u)));
    if (d > 1) CHECK(holds(curl(v), lift(cross(n, interior(v))) - weak_curl(v)));
  }
  CHECK(holds(lift(n), weak_grad(1 + 0 * x())));
  CHECK(holds(sum(w * mass(weak_div(v))), sum(dot(grad(w), mass(v)))));
  CHECK(holds(inverse_mass(mass(u)), u));
  CHECK(holds(sum(mass(u)), integral(u)));
  CHECK(holds(sum(u * mass(u)), pow(norm(u), 2)));
  CHECK(holds(sum(u * mass(lift(interior(u)))), pow(norm(interior(u)), 2)));
  // What leaves one element enters the next.
  CHECK(holds(integral(jump(u, {{"default", {}}})), 0));
}

TEST_CASE("integrals and norms over the box and its sides are exact on polynomials") {
  const Discretization dg(rough_box(3, 2), 3, on_host());
  const auto value = [&](const Expr& e) { return Approx(dg.evaluate(e).value()).epsilon(1e-13); };
  const Expr top = on_boundary(x() * y() * z(), "zmax");
  CHECK(value(integral(x() * y() * z())) == 1.0 / 8);
  CHECK(value(norm(stack({x() * y() * z(), 1}))) == std::sqrt(28.0 / 27));
  CHECK(value(integral(top)) == 1.0 / 4);
  CHECK(value(norm(top)) == 1.0 / 3);
  CHECK(value(integral(lift(top))) == 1.0 / 4);
  CHECK(value(integral(normal()[0], "xmin")) == -1);
  CHECK(value(minimum(on_boundary(1 + x(), "xmax"))) == 2);
  CHECK(value(maximum(on_boundary(x() - 5, "xmin"))) == -5);
  CHECK(value(sum(element_volume())) == 1);
  CHECK(value(integral(1 / face_area())) == 4 * 48);
  CHECK(value(sum(in_region("odd"))) == 24);
}

TEST_CASE("measures and integrals are those of the box on every shape") {
  const Specimen shape = GENERATE(from_range(other_shapes(kAnyForm)));
  CAPTURE(shape);
  const int d = shape.dimension;
  const Discretization dg(shape.mesh(2), shape.is_collocated() ? 6 : 2, on_host());
  const auto value = [&](const Expr& e) { return Approx(dg.evaluate(e).value()).epsilon(1e-12); };
  CHECK(value(sum(element_volume())) == 1);
  CHECK(value(integral(x())) == 0.5);
  CHECK(value(integral(y(), "xmax")) == 0.5);
  CHECK(value(integral(normal()[0], "xmin")) == -1);
  CHECK(value(integral(dot(interior(position(d)), normal()))) == d);
  CHECK(value(norm(on_boundary(2 + 0 * x(), "ymin"))) == 2);
  CHECK(value(minimum(on_boundary(1 + x(), "xmax"))) == 2);
  // The area of a warped face is no polynomial's integral.
  double faces = 0;
  for (const ElementBlock& block : dg.mesh().blocks()) faces += block.size() * block.shape.faces();
  CHECK(value(integral(1 / face_area())).epsilon(shape.form == Form::Affine ? 1e-12 : 1e-4) == faces);
}

TEST_CASE("tensor operations keep their axes apart") {
  const Discretization dg(periodic_box(2, 1), 1, on_host());
  const Fields given{
      {"m", dg.field(std::vector{1.0, 2.0, 3.0, 4.0, 5.0, 6.0}, Type(Domain::scalar(), Shape{2, 3}))}};
  const auto values = [&](const Expr& e) { return dg.evaluate(e, given).values(); };
  using Values = std::vector<double>;
  const Expr m = input("m");
  CHECK(values(transpose(m)) == Values{1, 4, 2, 5, 3, 6});
  CHECK(values(dot(m, transpose(m))) == Values{14, 32, 32, 77});
  CHECK(values(dot(stack({1, -1}), m)) == Values{-3, -3, -3});
  CHECK(values(outer(stack({1, 10}), m[0])) == Values{1, 2, 3, 10, 20, 30});
  CHECK(values(cross(m[0], m[1])) == Values{-3, 6, -3});
  CHECK(values(trace(outer(m[0], m[1]) + identity(3))) == Values{35});
  CHECK(values(length(stack({m[0][2], m[1][0]}))) == Values{5});
  CHECK(gap(dg, grad(stack({y(), 0})), stack({stack({0, 1}), stack({0, 0})})) < 1e-14);
}

TEST_CASE("exterior takes the neighbour's fields and materials, and each boundary's states") {
  const Discretization dg(box_mesh({.cells = {2}}), 1, on_host());
  REQUIRE(dg.evaluate(x()).values() == std::vector{0.0, 0.5, 0.5, 1.0});
  const Fields given{{"u", dg.field(std::vector{1.0, 2.0, 4.0, 8.0})},
                     {"e", dg.field(std::vector{10.0, 20.0}, Domain::element())}};
  const Expr u = input("u"), e = input("e");
  const Boundaries ends{{"xmin", {{"u", -u}}}, {"default", {{"u", e + x() + normal()}}}};
  // Face 0 of a segment is its right end.
  const auto outside = [&](const Expr& a) { return dg.evaluate(exterior(a, ends), given).values(); };
  CHECK(outside(u) == std::vector<double>{4, -1, 22, 2});
  CHECK(outside(u * u + e) == std::vector<double>{36, 11, 504, 14});
  CHECK(outside(u * normal()) == std::vector<double>{4, 1, 22, -2});
  CHECK(distance(outside(grad(u) * u), {32, -2, 176, 4}) < 1e-12);
}

TEST_CASE("inside exterior, positions and face values stay this side's") {
  const Discretization dg(
      GENERATE(rough_box(2, 3), sample_mesh({Cells::Mixed3, Form::General, 3, false, true})), 2, on_host());
  const Fields given{{"u", noise(dg)}, {"e", noise(dg, Domain::element())}, {"c", 0.5}};
  const Expr u = input("u"), e = input("e"), c = input("c");
  const Boundaries sides{{"default", {{"u", x() * e}, {"c", 2}}}};
  for (const Expr& own :
       {face_area(), normal(), interior(x()), interior(e * u), interior(c), jump(u, sides)}) {
    INFO(to_string(own));
    CHECK(gap(dg, exterior(own, sides), own, given) == 0);
    CHECK(gap(dg, exterior(own * u, sides), own * exterior(u, sides), given) == 0);
  }

  const Discretization ring(periodic_box(1, 4), 1, on_host());
  CHECK(gap(ring, jump(x()), 0) == 0);
  CHECK(ring.evaluate(maximum(jump(u)), {{"u", ring.interpolate(x())}}).value() == 1);
}

TEST_CASE("keep changes no value, also under exterior") {
  const Discretization dg(rough_box(2, 3), 2, on_host());
  const Fields given{{"u", noise(dg)}, {"e", noise(dg, Domain::element())}, {"c", 0.5}};
  const Expr u = input("u"), e = input("e");
  const Boundaries sides{{"xmin", {{"u", 3}, {"c", 4}}}, {"default", {{"u", -u}, {"e", 0}}}};
  for (const Expr& a : {u * u, e * 2, input("c") + 1, u * x(), grad(u), u * grad(u), keep(u + e, "inner") * u,
                        interior(u) * e}) {
    INFO(to_string(a));
    CHECK(gap(dg, keep(a, "kept"), a, given) == 0);
    CHECK(gap(dg, exterior(keep(a, "kept"), sides), exterior(a, sides), given) < 1e-13);
  }
}

TEST_CASE("an empty boundary has no values, and its reductions are neutral") {
  const Mesh mesh({.dimension = 1, .vertices = {{0}, {1}}, .elements = {0, 1}, .faces = {{"none", {}}}});
  const Discretization dg(mesh, 2, on_host());
  const Expr nothing = on_boundary(x() * normal(), "none") + on_boundary(input("u"), "none");
  const Fields given{{"u", noise(dg)}};
  CHECK(dg.evaluate(nothing, given).values().empty());
  CHECK(
      dg.evaluate(stack({integral(nothing), norm(nothing), sum(nothing), minimum(nothing), maximum(nothing)}),
                  given)
          .values() == std::vector<double>{0, 0, 0, HUGE_VAL, -HUGE_VAL});
  CHECK(gap(dg, jump(input("u"), {{"none", {{"u", 5}}}, {"default", {}}}), 0, given) == 0);
}
