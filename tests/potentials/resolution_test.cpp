// Panels follow the curves and the data, or a call says that they do not.
#include <opflow/core/base/error.hpp>
#include <opflow/solver/linear/linear_solver.hpp>

#include "curves.hpp"

using namespace opflow;
using namespace opflow::potentials;

namespace {

/// Harmonic within the unit circle, with its pole so far outside.
Expr dipole(double gap, const std::string& targets = {}) {
  const Expr offset = position(targets) - stack({1 + gap, 0.0});
  return offset[0] / dot(offset, offset);
}

/// The largest relative error of the Dirichlet problem at the probes.
double dirichlet_error(double gap, const GeometryOptions& options) {
  const Geometry disk({test::circle()}, {{"probes", {{0.9, 0}, {0.9999, 0.001}, {0, 0.3}}}}, options);
  const Expr sigma = input("sigma");
  const Solution solution =
      LinearSolver(bind({{"sigma", -sigma / 2 + D(laplace, sigma)}}, disk), {.tolerance = 1e-12})
          .solve({{"sigma", disk.evaluate(dipole(gap))}});
  return test::magnitude(
      disk.evaluate(D(laplace, sigma, {"probes"}) / dipole(gap, "probes") - 1, solution.fields).values());
}

Geometry with_radius(const Expr& radius) {
  return Geometry({{radius * stack({cos(t()), sin(t())})}}, {}, test::host_options());
}

}  // namespace

TEST_CASE("Data that the panels miss are refused, and panels can be made to follow them", "[resolution]") {
  if (!test::has_opencl()) return;
  CHECK_THROWS_WITH(dirichlet_error(0.01, {}), says("resolution_test.cpp") &&
                                                   says("do not resolve the density 'sigma'") &&
                                                   says("GeometryOptions::data"));
  CHECK(dirichlet_error(0.01, {.data_tolerance = 1}) > 0.01);
  for (const double gap : {0.01, 1e-4}) CHECK(dirichlet_error(gap, {.data = {dipole(gap)}}) < 1e-7);
}

TEST_CASE("A problem that is not refused is solved to the tolerance for data", "[resolution]") {
  if (!test::has_opencl()) return;
  int solved = 0;
  for (const double gap : {1.0, 0.5, 0.3, 0.2, 0.1, 0.05}) try {
      CAPTURE(gap);
      const double error = dirichlet_error(gap, {});
      CHECK(error < 2e-6);  // The tolerance bounds an estimate.
      ++solved;
    } catch (const InputError& error) {
      CHECK_THAT(error.what(), says("do not resolve"));
    }
  CHECK(solved >= 3);
}

TEST_CASE("A solution that is too rough for near targets still serves far ones", "[resolution]") {
  if (!test::has_opencl()) return;
  const Geometry disk({test::circle()}, {{"far", {{0, 0.1}}}, {"near", {{0.999, 0.04}}}});
  const Expr sigma = input("sigma");
  const Fields solution = LinearSolver(bind({{"sigma", -sigma / 2 + D(laplace, sigma)}}, disk))
                              .solve({{"sigma", disk.evaluate(dipole(0.2))}})
                              .fields;
  CHECK(disk.evaluate(D(laplace, sigma, {"far"}), solution).value() == Approx(-1.2 / 1.45).epsilon(1e-7));
  CHECK_THROWS_WITH(disk.evaluate(D(laplace, sigma, {"near"}), solution), says("do not resolve"));
}

TEST_CASE("Any call checks its densities and integrands, but not for their rounding", "[resolution]") {
  const Geometry disk({test::circle()}, {{"far", {{5, 0}}}}, test::host_options());
  const Expr x = position()[0], f = input("f");
  for (const Expr& e : {S(laplace, dipole(0.01), {"far"}), curve_integral(dipole(0.01) * curve_normal()),
                        D(laplace, complex(1, cos(200 * x))), S(laplace, where(x > 0.3, 1, 0))})
    CHECK_THROWS_WITH(disk.evaluate(e), says("do not resolve"));

  const Expr rounding = (x + 1) * (x - 1) - (x * x - 1);
  for (const Expr& zero : {S(laplace, rounding), S(laplace, D(laplace, x)), curve_integral(f * f),
                           curve_integral(dot(position(), curve_tangent()))})
    CHECK(test::magnitude(disk.evaluate(zero, {{"f", disk.evaluate(rounding)}}).values()) < 1e-12);
}

TEST_CASE("Data that no panels would follow are refused", "[resolution]") {
  const auto follow = [](const Expr& formula) {
    return Geometry({test::circle()}, {}, {.device = Device::find("host"), .data = {1, formula}});
  };
  CHECK_THROWS_WITH(follow(where(position()[0] > 0.3, 1, 0)),
                    says("formula 1 of the data is not smooth near (0.3,"));
  CHECK_THROWS_WITH(follow(input("k")), says("depend on 'k'"));
  CHECK_THROWS_WITH(follow(S(laplace, 1)), says("depend on 'S'"));
  CHECK(follow(curvature() * curve_normal() + curve_index()).domain().count == 128);
}

TEST_CASE("Panels find a spike between all their first nodes", "[resolution]") {
  const auto [height, width] = GENERATE(table<double, double>({{0.01, 1e-3}, {1e-4, 1e-4}, {-1e-6, 1e-5}}));
  CAPTURE(height, width);
  constexpr double kAt = 1.0371;
  // The trapezoidal rule is exact to rounding for what the spike adds to the circle's length.
  double length = 2 * test::kPi;
  for (int i = -4000; i <= 4000; ++i) {
    const double s = i / 500.0, bump = height * std::exp(-s * s);
    length += (std::hypot(1 + bump, 2 * s * bump / width) - 1) * width / 500;
  }
  for (const Expr& exponent : {pow((t() - kAt) / width, 2), pow(2 * sin((t() - kAt) / 2) / width, 2)})
    CHECK(with_radius(1 + height * exp(-exponent)).evaluate(sum(weights())).value() ==
          Approx(length).epsilon(1e-9));
}

TEST_CASE("A step or a kink between the nodes is refused", "[resolution]") {
  const Expr away = abs(t() - 1.0371);
  for (const Expr& radius :
       {where(away < 1e-6, 1.001, 1), 1 + max(0, 1e-5 - away), 1 + exp(-pow(1e9 * away, 2))})
    CHECK_THROWS_WITH(with_radius(radius), says("not smooth near t = 1.037"));
}

TEST_CASE("Lengths that float64 cannot square, or cannot tell apart, are refused", "[resolution]") {
  const auto disk = [](double radius, double centre) {
    return Geometry({test::circle(radius, centre)}, {{"in", {{centre + 0.99 * radius, 0}}}},
                    test::host_options());
  };
  for (const double radius : {1e-150, 1e150}) {
    CAPTURE(radius);
    const Fields found = bind({{"turns", curve_integral(curvature())},
                               {"gauss", D(laplace, 1, {"in"})},
                               {"slope", radius * grad_D(laplace, position()[0] / radius, {"in"})[0]}},
                              disk(radius, 0))();
    CHECK(found.at("turns").value() == Approx(2 * test::kPi).epsilon(1e-13));
    CHECK(found.at("gauss").value() == Approx(-1).epsilon(1e-12));
    CHECK(found.at("slope").value() == Approx(-0.5).epsilon(1e-9));
  }
  for (const double radius : {1e-160, 1e155})
    CHECK_THROWS_WITH(disk(radius, 0), says("distances are squared"));
  CHECK_THROWS_WITH(disk(1, 1e12), says("nearer to the origin"));
  CHECK_THROWS_WITH(Geometry({test::circle()}, {{"far", {{1e160, 0}}}}), says("below 1e153"));
}
