// Formulas of position that jump on faces.
#include <opflow/core/expr/parser.hpp>
#include <opflow/solver/laws/conservation_law.hpp>

#include "support/catch.hpp"
#include "support/specimens.hpp"

namespace opflow::test {
namespace {

double value_on(const Discretization& dg, const std::string& text) {
  return dg.evaluate(parse(text), {{"c", 0.3}}).value();
}

/// The largest difference between two formulas: at the nodes, on both sides of faces, and on their grids.
double mismatch(const Discretization& dg, const std::string& formula, const std::string& expected) {
  const Expr error = parse(formula) - parse(expected), outside = exterior(error, {{"default", {}}});
  return dg
      .evaluate(maximum(abs(error)) + maximum(abs(interior(error))) + maximum(abs(outside)) +
                    maximum(abs(on_quadrature(outside, 5))) + maximum(abs(on_quadrature(error, 5))),
                {{"c", 0.3}})
      .value();
}

/// Its faces at multiples of 0.1 along x are not where floating-point numbers are.
Mesh tenths(int dimension, bool periodic) {
  std::vector<int> cells(dimension, 2);
  cells[0] = 10;
  return box_mesh({.cells = cells, .periodic = {periodic}});
}

}  // namespace

TEST_CASE("a material has its two values on a face, however it is written") {
  const int d = GENERATE(1, 2, 3);
  const DType precision = GENERATE(DType::Float64, DType::Float32);
  const Discretization dg(tenths(d, /*periodic=*/d != 2), 2, on_host(precision));
  for (const char* formula :
       {"where(x < 0.3, 1, 5)", "where(x <= 0.3, 1, 5)", "where(c > x, 1, 5)", "3 + 2 * sign(x - c)",
        "1 + 4 * (x >= 0.1 + 0.2)", "1 + 4 * floor((x + 0.4) / 0.7)", "1 + 4 * ceil((x - 0.3) / 0.7)",
        "1 + 4 * ((x + 0.4) // 0.7)", "1 + 4 * cast(x + 0.7, int32)", "where(x > 0 and x < 0.3, 1, 5)",
        "where(max(x - c, 0) == 0, 1, 5)", "where(min(x, c) != c, 1, 5)", "where(keep(x - c, 'k') < 0, 1, 5)",
        "keep(where(exp(x) < exp(c), 1, 5), 'k')"}) {
    CAPTURE(d, precision, formula);
    CHECK(mismatch(dg, formula, "where(element_mean(x) < 0.3, 1, 5)") < 1e-4);  // The wrong side gives 4.
  }
}

TEST_CASE("a material has its two values between elements of any shapes") {
  const Cells kind = GENERATE(from_range(kOtherCells));
  const DType precision = GENERATE(DType::Float64, DType::Float32);
  const bool is_general = GENERATE(false, true);
  CAPTURE(kind, precision, is_general);
  // The plane x = 1/2 stays where it is.
  const auto sheared = [&](Point point) {
    point[1] += is_general * 0.4 * (point[0] - point[2] / 2) * point[1] * (1 - point[1]);
    return point;
  };
  const Discretization dg(Mesh(image_of(describe({kind}), sheared)), 2, on_host(precision));
  CHECK(mismatch(dg, "where(x <= 0.5, 1, 5)", "where(element_mean(x) < 0.5, 1, 5)") < 1e-4);
  CHECK(dg.evaluate(integral(where(y() > 1 - 1e-5 && x() <= 0.5, 1, 0), "ymax")).value() == Approx(0.5));
}

TEST_CASE("materials meet at oblique faces and at corners") {
  const Mesh mesh = box_mesh({.cells = {6, 6}});
  for (const DiscretizationOptions& options : backends())
    CHECK(mismatch({mesh, 2, options}, "where(y <= x - 1 / 3, 2, 7)",
                   "where(element_mean(y - x) < -1 / 3, 2, 7)") == 0);
  CHECK(mismatch({mesh, 3, on_host()}, "sign(sin(3 * pi * x) * sin(2 * pi * y))",
                 "sign(sin(3 * pi * element_mean(x)) * sin(2 * pi * element_mean(y)))") == 0);
}

TEST_CASE("a material jumps on a curved face") {
  const Discretization dg(disk(2, 3), 3, on_host());
  CHECK(mismatch(dg, "where(x^2 + y^2 < 1, 1, 5)", "1 + 0 * x") == 0);
}

TEST_CASE("only the jump of a formula is taken from inside the element") {
  const Discretization dg(tenths(1, /*periodic=*/true), 3, on_host());
  // The integrals of x to 0.3 and of x² from there, and of a sawtooth.
  CHECK(value_on(dg, "integral(where(x < c, x, x^2))") == Approx(0.045 + 0.973 / 3).epsilon(1e-14));
  CHECK(value_on(dg, "integral(x % 0.2)") == Approx(0.1).epsilon(1e-14));
  // Across the seam, a material is the neighbour's throughout. Coordinates elsewhere stay this side's.
  CHECK(value_on(dg, "maximum(abs(jump(where(x < c, 1 + x, 1.3))))") == Approx(0.3).epsilon(1e-14));
  CHECK(value_on(dg, "maximum(abs(jump(1 + x)))") == 0);

  const Discretization plane(box_mesh({.cells = {2, 2}, .lower = {-1, -1}}), 2, on_host());
  const std::string angle = "where(atan2(y, x) < 0, atan2(y, x) + 2 * pi, atan2(y, x))";
  CHECK(value_on(plane, "maximum(" + angle + ")") == Approx(2 * std::numbers::pi));
}

TEST_CASE("a condition still guards a singularity") {
  const Discretization dg(box_mesh({.cells = {4}}), 2, on_host());
  CHECK(value_on(dg, "maximum(where(x > 0, 1 / x, 0))") == Approx(8));
  CHECK(value_on(dg, "maximum(1 / where(x > 0, x, 1))") == Approx(8));
  CHECK(value_on(dg, "minimum(log(x + (x <= 0)))") == Approx(std::log(0.125)));
  CHECK(value_on(dg, "minimum(where(abs(x - 0.5) < 1e-9, -1, 1))") == -1);
  CHECK(value_on(dg, "minimum(where(x == 0.5, -1, 1))") == -1);
}

TEST_CASE("data of a boundary pick their faces by comparisons") {
  const Discretization dg(box_mesh({.cells = {2, 2}}), 2, on_host());
  // The left half of the lid.
  const Expr u = input("u"), lid = where(y() > 1 - 1e-9 && x() <= 0.5, 1, 0);
  const Fields zero{{"u", dg.interpolate(0)}};
  CHECK(dg.evaluate(integral(lid, "ymax")).value() == Approx(0.5));
  CHECK(dg.evaluate(integral(exterior(u, {{"default", {{"u", lid}}}})), zero).value() == Approx(0.5));

  const ConservationLaw heated{.fields = {u},
                               .boundaries = {{"default", {}}},
                               .viscous_flux = {{"u", grad(u)}},
                               .boundary_viscous_flux = {{"default", {{"u", lid}}}}};
  CHECK(dg.evaluate(integral(right_hand_side(heated)["u"]), zero).value() == Approx(0.5));
}

TEST_CASE("a uniform stress leaves joined materials at rest") {
  const int d = GENERATE(1, 2, 3), quadrature = GENERATE(0, 4);
  const Expr e = input("e"), m = input("m"), density = where(element_mean(x()) < 0.5, 1, 4),
             modulus = input("k");
  const ConservationLaw bar{.fields = {e, m},
                            .flux = {{"e", -m / density}, {"m", -modulus * e * identity(d)}},
                            .wave_speed = 2,
                            .boundaries = {{"default", {{"m", -m}}}},
                            .quadrature = quadrature};
  const Discretization dg(tenths(d, /*periodic=*/true), 2,
                          d == 2 && !quadrature ? backends().back() : on_host());
  const Expr k = where(x() < 0.3, 1.0, 3.0);
  const Fields rest{
      {"e", dg.interpolate(1 / k)}, {"m", dg.interpolate(0 * grad(x()))}, {"k", dg.interpolate(k)}};
  const Operator rate = right_hand_side(bar);
  CHECK(dg.evaluate(norm(rate["e"]) + norm(rate["m"]), rest).value() < 1e-10);
}

TEST_CASE("the default flux between two materials is the upwind one if their speeds agree") {
  const Discretization dg(tenths(1, /*periodic=*/true), 2, on_host());
  const Expr e = input("e"), m = input("m"), z = where(x() < 0.5, 1, 1000), stress = z * e, v = m / z;
  const ConservationLaw bar{.fields = {e, m}, .flux = {{"e", -v}, {"m", -stress}}, .wave_speed = 1};
  ConservationLaw upwind = bar;
  const Expr n = normal()[0];
  upwind.numerical_flux = {{"e", (jump(stress) / 2 - avg(z * v) * n) / avg(z)},
                           {"m", (jump(v) / 2 - avg(stress / z) * n) / avg(1 / z)}};
  const Fields state{{"e", noise(dg)}, {"m", dg.interpolate(element_mean(sin(40 * x())))}};
  // The central parts differ, but neither changes the energy.
  const auto power = [&](const ConservationLaw& law) {
    const Operator rate = right_hand_side(law);
    return dg.evaluate(sum(stress * mass(rate["e"]) + v * mass(rate["m"])), state).value();
  };
  CHECK(power(bar) == Approx(power(upwind)).epsilon(1e-10));
}

TEST_CASE("the derivative of a material takes in its step once") {
  const Discretization dg(tenths(2, /*periodic=*/false), 2, on_host());
  const Expr u = input("u"), p = where(x() < 0.3, 1, 5);
  const Boundaries open{{"default", {}}};
  for (const Expr& source :
       {grad(p)[0], div(stack({p, 0})), (grad(p) - lift(jump(p, open) * normal()) / 2)[0]}) {
    const Operator rate = right_hand_side({.fields = {u}, .rhs = {{"u", source}}, .boundaries = open});
    CHECK(dg.evaluate(integral(x() * rate["u"]), {{"u", noise(dg)}}).value() == Approx(0.3 * 4));
  }
}

TEST_CASE("a number in a flux costs no terms for materials") {
  if (!has_opencl()) return;
  const Discretization dg(periodic_box(2, 2), 2);
  const auto length_of_code = [&](const Expr& speed) {
    const Expr u = input("u");
    const ConservationLaw law{.fields = {u}, .flux = {{"u", stack({speed, 0}) * u}}, .wave_speed = speed};
    return bind(right_hand_side(law), dg).explain({{"u", noise(dg)}, {"c", 0.5}}).source.size();
  };
  CHECK(length_of_code(input("c")) == length_of_code(input("c", Type(Domain::scalar()))));
}

TEST_CASE("a material takes no kernel of its own, even if a parameter places it") {
  if (!has_opencl()) return;
  const Discretization dg(periodic_box(2, 2), 2);
  const auto kernels = [&](const Expr& speed) {
    const Expr u = input("u");
    const ConservationLaw law{.fields = {u}, .flux = {{"u", stack({speed, 0}) * u}}, .wave_speed = speed};
    return bind(right_hand_side(law), dg).explain({{"u", noise(dg)}, {"c", 0.5}}).kernels;
  };
  CHECK(kernels(where(x() < input("c"), 1, 2)) == kernels(1 + input("c") * x()));
}

}  // namespace opflow::test
