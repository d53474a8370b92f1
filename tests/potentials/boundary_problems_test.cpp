// Boundary value problems whose solutions are known. The bound of 1e-10 is the default tolerance of the
// panels.
#include <opflow/potentials/operators.hpp>
#include <opflow/solver/linear/linear_solver.hpp>

#include "curves.hpp"

using namespace opflow;
using namespace opflow::potentials;

namespace {

constexpr SolverOptions kTight{.tolerance = 1e-12, .restart = 200};

/// From far off to all but on the curve. `side` is -1 for the interior.
Targets around_starfish(int side) {
  std::vector<Point> all;
  for (const double distance : {0.25, 0.05, 0.01, 1e-4, 1e-8, 1e-11})
    for (const Point& point : test::beside_starfish(side * distance)) all.push_back(point);
  return {{"probes", all}};
}

/// Two charges outside the starfish.
Expr harmonic(const Expr& at) {
  return log(length(at - stack({1.6, 1.1}))) - 0.7 * log(length(at - stack({-1.5, 0.1})));
}

Expr harmonic_gradient(const Expr& at) {
  const Expr first = at - stack({1.6, 1.1}), second = at - stack({-1.5, 0.1});
  return first / dot(first, first) - 0.7 * second / dot(second, second);
}

Expr combined_field(const At& at = {}) {
  const Expr sigma = input("sigma"), k = input("k");
  return D(helmholtz(k), sigma, at) - complex(0, k) * S(helmholtz(k), sigma, at);
}

Solution solve_exterior(const Geometry& geometry, const Expr& data, double k) {
  return LinearSolver(bind({{"sigma", input("sigma") / 2 + combined_field()}}, geometry), kTight, {{"k", k}})
      .solve({{"sigma", geometry.evaluate(data, {{"k", k}})}});
}

Solution solve_interior(const Geometry& geometry) {
  const Expr sigma = input("sigma");
  return LinearSolver(bind({{"sigma", -sigma / 2 + D(laplace, sigma)}}, geometry), kTight)
      .solve({{"sigma", geometry.evaluate(harmonic(position()))}});
}

Expr wave_from_inside() { return hankel0(input("k") * length(position() - stack({0.2, -0.1}))); }

}  // namespace

TEST_CASE("The interior Laplace Dirichlet problem on a starfish matches point charges", "[problems]") {
  const Geometry geometry({test::starfish()}, around_starfish(-1));
  const Solution solution = solve_interior(geometry);
  const Expr error = D(laplace, input("sigma"), {"probes"}) - harmonic(position("probes"));
  CHECK(test::magnitude(geometry.evaluate(error, solution.fields).values()) < 1e-10);

  const Geometry finer({test::starfish()}, {}, {.longest_panel = 0.04});
  CHECK(finer.domain().count > 3 * geometry.domain().count);
  CHECK(solution.report.iterations < 25);
  CHECK(std::abs(solve_interior(finer).report.iterations - solution.report.iterations) <= 1);
}

TEST_CASE("The interior Laplace Neumann problem on a starfish matches point charges", "[problems]") {
  const Geometry geometry({test::starfish()}, around_starfish(-1));
  const Expr sigma = input("sigma");
  // The integral removes the null space, and the solution is known up to a constant.
  LinearSolver solver(bind({{"sigma", sigma / 2 + dn_S(laplace, sigma) + curve_integral(sigma)}}, geometry),
                      kTight);
  const Solution solution =
      solver.solve({{"sigma", geometry.evaluate(dot(curve_normal(), harmonic_gradient(position())))}});
  const Expr error = S(laplace, sigma, {"probes"}) - harmonic(position("probes"));
  const auto [low, high] = std::ranges::minmax(geometry.evaluate(error, solution.fields).values());
  CHECK(high - low < 1e-10);
}

TEST_CASE("The exterior Helmholtz Dirichlet problem on a starfish matches a point source", "[problems]") {
  if (!test::has_opencl()) return;
  const Targets targets = around_starfish(1);
  for (const double k : {3.0, 20.0}) {
    CAPTURE(k);
    const Geometry geometry({test::starfish()}, targets, {.wave_number = k});
    const Solution solution = solve_exterior(geometry, wave_from_inside(), k);
    const Field u =
        geometry.evaluate(combined_field({"probes"}), {{"sigma", solution.fields.at("sigma")}, {"k", k}});
    const auto exact = [&](test::Complex at) {
      return test::hankel(0, k * std::abs(at - test::Complex(0.2, -0.1)));
    };
    CHECK(test::distance(u.values(), test::complex_values(targets.at("probes"), exact)) < 1e-10);

    if (k > 3) continue;
    const Geometry finer({test::starfish()}, {}, {.longest_panel = 0.07});
    CHECK(finer.domain().count > 2 * geometry.domain().count);
    CHECK(solution.report.iterations < 25);
    CHECK(std::abs(solve_exterior(finer, wave_from_inside(), k).report.iterations -
                   solution.report.iterations) <= 1);
  }
}

TEST_CASE("Sound-soft scattering from a disk matches its series", "[problems]") {
  if (!test::has_opencl()) return;
  // At this root of J0 the disk resonates inside, and either layer alone would fail.
  constexpr double k = 11.791534439014281;
  std::vector<Point> probes;
  for (const double radius : {1 + 1e-9, 1.0001, 1.02, 1.5, 40.0})
    for (int i = 0; i < 13; ++i) probes.push_back({radius * std::cos(i), radius * std::sin(i)});
  const Geometry disk({test::circle()}, {{"probes", probes}}, {.wave_number = k});
  const Solution solution = solve_exterior(disk, -exp(complex(0, input("k") * position()[0])), k);
  const Field u =
      disk.evaluate(combined_field({"probes"}), {{"sigma", solution.fields.at("sigma")}, {"k", k}});

  const auto series = [&](test::Complex at) {
    test::Complex sum = 0;
    for (int n = 0; n < 50; ++n)
      sum -= (n == 0 ? 1.0 : 2.0) * std::polar(1.0, n * test::kPi / 2) * std::cos(n * std::arg(at)) *
             test::hankel(n, k).real() * test::hankel(n, k * std::abs(at)) / test::hankel(n, k);
    return sum;
  };
  CHECK(test::distance(u.values(), test::complex_values(probes, series)) < 1e-10);
}

TEST_CASE("A Dirichlet problem is as accurate in the narrow gap between two curves", "[problems]") {
  // The hole comes within 0.002 of the rim, and holds the charge that makes the solution.
  const test::Complex hole(0.598, 0);
  std::vector<Point> probes{{-0.5, 0.3}, {0.1, 0}};
  for (const double share : {1e-6, 0.1, 0.5, 0.9, 1 - 1e-6}) probes.push_back({0.998 + 0.002 * share, 0});
  const Geometry geometry({test::circle(), test::circle(0.4, hole)}, {{"probes", probes}});

  const Expr sigma = input("sigma");
  const auto exact = [](const Expr& at) { return log(length(at - stack({0.7, 0.1}))); };
  // A double layer has no net charge, so a logarithm in the hole supplies that.
  const auto u = [&](const At& at) {
    return D(laplace, sigma, at) + curve_integral(where(equal(curve_index(), 1), sigma, 0)) *
                                       log(length(position(at.targets) - stack({hole.real(), 0.0})));
  };
  const Solution solution = LinearSolver(bind({{"sigma", -sigma / 2 + u({})}}, geometry), kTight)
                                .solve({{"sigma", geometry.evaluate(exact(position()))}});
  CHECK(test::magnitude(
            geometry.evaluate(u({"probes"}) - exact(position("probes")), solution.fields).values()) < 1e-10);
}
