#include <numeric>

#include <opflow/core/base/error.hpp>
#include <opflow/core/expr/tangent.hpp>
#include <opflow/solver/linear/dense_matrix.hpp>
#include <opflow/solver/linear/linear_solver.hpp>

#include "curves.hpp"

using namespace opflow;
using namespace opflow::potentials;

namespace {

Geometry small_disk(const Device& device = Device::find("host")) {
  return Geometry({test::circle()},
                  {{"probes", {{0.1, 0.2}, {0.99, 0}, {0, 1}, {0, 1.2}}}, {"far", {{3, 4}}}},
                  {.device = device});
}

/// The batches that an operator runs once, and those that it runs at each call.
std::pair<int, int> batch_counts(const BoundOperator& op, const Fields& arguments) {
  const std::string text = op.explain(arguments).instructions;
  std::pair<int, int> counts;
  const std::size_t split = text.find("at each call");
  for (std::size_t at = 0; (at = text.find(" sources by ", at + 1)) != std::string::npos;)
    ++(at < split ? counts.first : counts.second);
  return counts;
}

}  // namespace

TEST_CASE("Potentials that share targets and wait for no other are one instruction", "[bind]") {
  const Geometry disk = small_disk();
  const Expr a = input("a"), b = input("b");
  const Fields given{
      {"a", disk.evaluate(position()[0])}, {"b", disk.evaluate(complex(1, position()[1]))}, {"k", 2.0}};
  const auto batches = [&](const Operator& op) { return batch_counts(bind(op, disk), given); };

  const NamedExprs together{{"0", S(laplace, a, {"probes"})},
                            {"1", D(laplace, b, {"probes", Side::Interior})},
                            {"2", grad_S(helmholtz(input("k")), a, {"probes"})},
                            {"3", D(helmholtz(2 * input("k")), b, {"probes"})}};
  CHECK(batches(Operator(together)) == std::pair(0, 1));
  CHECK(batches({{"0", S(laplace, a)}, {"1", S(laplace, a, {"probes"})}}) == std::pair(0, 2));
  CHECK(batches({{"0", S(laplace, D(laplace, a)) + D(laplace, S(laplace, a))}}) == std::pair(0, 2));
  CHECK(batches({{"0", S(laplace, a * S(laplace, curvature())) + D(laplace, a)}}) == std::pair(1, 1));

  const Fields batched = bind(Operator(together), disk)(given);
  for (const auto& [name, alone] : together)
    CHECK(test::distance(batched.at(name).values(), disk.evaluate(alone, given).values()) < 1e-14);
}

TEST_CASE("Potentials nest, and an operator may have any number of them", "[bind]") {
  const Geometry disk = small_disk();
  const Expr mode = position()[0];  // S halves it.
  CHECK(test::magnitude(disk.evaluate(S(laplace, S(laplace, mode)) - mode / 4).values()) < 1e-13);

  Expr total = 0;
  for (int i = 1; i <= 100; ++i) total = total + S(laplace, i * mode, {"probes"});
  CHECK(disk.evaluate(total).values()[0] == Approx(5050 * 0.1 / 2).epsilon(1e-13));
}

TEST_CASE("What depends on the geometry alone is computed once", "[bind]") {
  const Geometry disk = small_disk();
  const BoundOperator op = bind({{"u", D(laplace, input("a")) + curvature()}}, disk);
  const Fields given{{"a", disk.evaluate(position()[0])}};
  const std::string text = op.explain(given).instructions;
  for (const char* array : {"position", "velocity", "acceleration"})
    CHECK(text.rfind(array) < text.find("at each call"));
}

TEST_CASE("A new wave number builds no kernel, and the device agrees with the host", "[bind]") {
  const Expr sigma = exp(complex(0, position()[0]));
  const Kernel waves = helmholtz(input("k"));
  const Operator op{{"u", D(waves, sigma * input("k"), {"probes"}) + S(waves, sigma, {"probes"})}};
  const Geometry disk = small_disk(Device::preferred());
  const BoundOperator bound = bind(op, disk);
  bound({{"k", 1.0}});
  const std::int64_t builds = disk.statistics().kernel_builds;
  for (const double k : {4.0, 4.0, 1.0})
    CHECK(test::distance(bound({{"k", k}}).at("u").values(),
                         bind(op, small_disk())({{"k", k}}).at("u").values()) < 1e-13);
  CHECK(disk.statistics().kernel_builds == builds);

  CHECK_THROWS_WITH(bound({{"k", 7.0}}),
                    says("bind_test.cpp") && says("resolve at most 6.366") && says(".wave_number = 7"));
  for (const double k : {0.0, -1.0, std::nan("")}) CHECK_THROWS_AS(bound({{"k", k}}), InputError);
  CHECK_NOTHROW(bound({{"k", disk.largest_wave_number()}}));
}

TEST_CASE("Mixing geometries, or their sets of points, is a type error", "[bind]") {
  const Geometry one = small_disk(), other = small_disk();
  const Expr sigma = input("sigma");
  CHECK(one.domain() != other.domain());
  CHECK_THROWS_AS(one.evaluate(D(laplace, sigma), {{"sigma", other.evaluate(weights())}}), TypeError);
  CHECK_THROWS_AS(bind({{"u", D(laplace, input("sigma", other.domain()))}}, one), TypeError);
  CHECK_NOTHROW(bind({{"u", D(laplace, input("sigma", one.domain()))}}, one));
  CHECK_THROWS_WITH(bind({{"u", S(laplace, sigma) + S(laplace, sigma, {"probes"})}}, one),
                    says("bind_test.cpp") && says("curves of geometry") && says("targets probes"));
  CHECK_THROWS_AS(bind({{"u", S(laplace, S(laplace, sigma, {"probes"}))}}, one), TypeError);
  CHECK_THROWS_AS(one.evaluate(sigma + S(laplace, sigma, {"far"}), {{"sigma", one.evaluate(weights())}}),
                  TypeError);
}

TEST_CASE("A type error on curves shows what was written", "[bind]") {
  const Geometry disk = small_disk();
  const Discretization dg(box_mesh({.cells = {1, 1}}), 1, test::on_host());
  const Expr sigma = input("sigma"), f = input("f");
  const Fields given{{"sigma", 1.0}, {"f", disk.evaluate(position("probes")[0])}};
  const auto shows = [&](const Expr& e, const std::string& text) {
    CHECK_THROWS_WITH(disk.evaluate(e, given), says(text) && !says("velocity") && !says("potentials("));
  };
  shows(curve_normal() + position("probes"), "cannot add 'curve_normal()'");
  shows(curve_tangent() + stack({1, 2, 3}), "cannot add 'curve_tangent()'");
  shows(S(laplace, sigma) + S(laplace, sigma, {"probes"}), "to 'S@probes(sigma)'");
  shows(dn_S(laplace, sigma) + f, "'dot(grad_S(sigma), curve_normal())'");
  shows(curve_integral(f), "by 'weights()'");
  shows(D(laplace, f), "the density of D is on");
  CHECK_THROWS_WITH(dg.evaluate(curvature()), says("'curvature()' has no meaning on a mesh"));
  CHECK_THROWS_WITH(disk.evaluate(f, {{"f", dg.interpolate(x())}}), says("Geometry::field"));
}

TEST_CASE("Operators that have no meaning where they are bound are refused", "[bind]") {
  const Geometry disk = small_disk();
  const Expr sigma = input("sigma");
  const auto refused = [&](const Expr& e, const std::string& cause) {
    CHECK_THROWS_WITH(disk.evaluate(e, {{"sigma", 1.0}, {"k", disk.evaluate(complex(1, 1))}}),
                      says("bind_test.cpp") && says(cause) && says("hint"));
  };
  for (const Expr& e : {x() * sigma, normal(), grad(S(laplace, sigma)), integral(sigma), jump(sigma)})
    refused(e, "needs a mesh");
  refused(S(laplace, sigma, {"porbes"}), "'probes'");
  refused(position("porbes"), "no targets 'porbes'");
  refused(S(laplace, curve_normal()), "the density has the shape [2]");
  refused(S(helmholtz(input("k")), sigma), "give one real number");
  refused(S(helmholtz(curvature()), sigma), "give one real number");

  const Discretization dg(box_mesh({.cells = {1, 1}}), 1, test::on_host());
  for (const Expr& e : {S(laplace, x()), curvature() * x()})
    CHECK_THROWS_WITH(dg.evaluate(e), says("has no meaning on a mesh") && says("Geometry"));
}

TEST_CASE("The solver sees which potentials are linear in its unknowns", "[bind]") {
  const Geometry disk = small_disk();
  const Expr a = input("a"), b = input("b"), mode = position()[0];
  // All three potentials are one batch, and the last is a source. S halves the mode, and D removes it.
  const Operator system{{"a", a + S(laplace, b) - S(laplace, input("f"))}, {"b", b + D(laplace, a)}};
  const Fields solution =
      LinearSolver(bind(system, disk), {.tolerance = 1e-13}, {{"f", disk.evaluate(6 * mode)}})
          .solve({{"a", 0.0}, {"b", disk.evaluate(2 * mode)}})
          .fields;
  CHECK(test::magnitude(disk.evaluate(stack({a, b}) - 2 * mode, solution).values()) < 1e-12);

  CHECK_THROWS_WITH(LinearSolver(bind({{"a", S(laplace, a * a)}}, disk)), says("nonlinear"));
  CHECK_THROWS_WITH(LinearSolver(bind({{"a", S(helmholtz(sum(a)), 1)}}, disk)), says("nonlinear"));
}

TEST_CASE("An unknown is on the curves, whether or not its uses say so", "[bind]") {
  const Geometry disk = small_disk();
  const Expr a = input("a");
  const BoundOperator op = bind({{"a", a + curve_integral(a)}}, disk);
  const Field solution = LinearSolver(op).solve({{"a", 1 + 2 * test::kPi}}).fields.at("a");
  CHECK(test::distance(solution.values(), std::vector(128, 1.0)) < 1e-12);
  CHECK(dense_matrix(op, {{"a", {}}}).columns == 128);

  const BoundOperator twice = bind({{"a", 2 * a}}, disk);
  CHECK(LinearSolver(twice).solve({{"a", 1}}).fields.at("a").type().domain == disk.domain());
  CHECK(dense_matrix(twice, {{"a", {}}}).columns == 128);
}

TEST_CASE("Values on points can leave a geometry, and those on a mesh cannot enter it", "[bind]") {
  const Geometry disk = small_disk();
  const Discretization dg(box_mesh({.cells = {2}}), 2, test::on_host());
  const Field z = disk.evaluate(complex(position()[0], 1));
  CHECK(dg.project(z).values() == z.values());
  CHECK_THROWS_WITH(disk.field(std::vector(6, 1.0), Domain::volume()), says("no domain volume"));
}

TEST_CASE("A potential is printed with its side and its targets", "[bind]") {
  CHECK(to_string(D(laplace, input("a"), {"probes", Side::Interior})) == "D_interior@probes(a)");
}

TEST_CASE("The double layer on a circle has the dense matrix of its constant kernel", "[bind]") {
  const Geometry disk = small_disk();
  const DenseMatrix far =
      dense_matrix(bind({{"u", S(laplace, input("a"), {"far"})}}, disk), {{"a", disk.domain()}});
  const DenseMatrix own = dense_matrix(bind({{"u", D(laplace, input("a"))}}, disk), {{"a", disk.domain()}});
  const std::vector<double> w = disk.evaluate(weights()).values();
  const std::vector<test::Complex> nodes = test::pairs(disk.evaluate(position()));
  REQUIRE(std::tuple(far.rows, far.columns, own.rows, own.columns) == std::tuple(1, 128, 128, 128));

  std::vector<double> logarithms(128);
  for (int j = 0; j < 128; ++j)
    logarithms[j] = -std::log(std::abs(nodes[j] - test::Complex(3, 4))) * w[j] / (2 * test::kPi);
  CHECK(test::distance(far.values, logarithms) < 1e-15);
  // A unit vector is too rough for the expansions, so entries near the diagonal are right only in the mean.
  for (int i = 0; i < 128; ++i) {
    CHECK(own(i, (i + 64) % 128).real() == Approx(-w[(i + 64) % 128] / (4 * test::kPi)).epsilon(1e-13));
    CHECK(std::accumulate(&own.values[128 * i], &own.values[128 * i] + 128, 0.0) ==
          Approx(-0.5).epsilon(1e-13));
  }
}

TEST_CASE("The nodes of a mesh can be targets", "[bind]") {
  const Discretization dg(box_mesh({.cells = {3, 3}, .lower = {-0.7, -0.7}, .upper = {0.7, 0.7}}), 3,
                          test::on_host());
  const Geometry disk({test::circle()}, {{"mesh", nodes_of(dg)}}, test::host_options());
  const Field u = dg.field(disk.evaluate(S(laplace, position()[1], {"mesh"})).values());
  CHECK(dg.evaluate(norm(input("u") - y() / 2), {{"u", u}}).value() < 1e-13);
  CHECK_THROWS_AS(nodes_of(Discretization(box_mesh({.cells = {1}}), 1, test::on_host())), InputError);
}

TEST_CASE("Sums over a last, partial tile are right at a few targets", "[bind][oclgrind]") {
  // Nine panels are two tiles and a quarter. The targets are off, near and on the curve.
  const Geometry disk({test::circle()}, {{"probes", {{0.1, 0.2}, {0.99, 0}, {0, 1}}}},
                      {.longest_panel = 0.7});
  REQUIRE(disk.domain().count == 144);
  const std::vector<double> ones(144, 1.0);
  const Field inside = disk.evaluate(-D(laplace, input("a"), {"probes"}), {{"a", disk.field(ones)}});
  CHECK(test::distance(inside.values(), {1, 1, 0.5}) < 1e-13);
}

TEST_CASE("A potential has a tangent by its density, but none by its wave number", "[bind]") {
  const Geometry disk = small_disk();
  const Expr a = input("a"), k = input("k"), mode = position()[0];  // S halves it.
  const Fields given{{"a", disk.evaluate(mode)}, {"k", 2.0}};
  const Expr change = tangent(a * S(laplace, a * a) + D(laplace, curvature()), a, 1);
  CHECK(test::magnitude(disk.evaluate(change - S(laplace, a * a) - a * mode, given).values()) < 1e-12);
  CHECK_THROWS_WITH(disk.evaluate(tangent(S(helmholtz(k), a), k, 1), given),
                    says("bind_test.cpp") && says("has no derivative"));
}
