#include <opflow/core/expr/multivector.hpp>

#include <opflow/core/base/error.hpp>

#include "support/catch.hpp"
#include "support/solving.hpp"

using namespace opflow;

namespace {

/// The coefficients of all blades, by their numbers.
std::vector<double> all_blades(const Multivector& a, const Fields& arguments = {}) {
  static const Discretization dg(box_mesh({.cells = {1, 1}}), 1, test::on_host());
  std::vector<Expr> entries(1U << a.space().dimension(), 0.0);
  for (const auto& [blade, value] : a.coefficients()) entries[blade] = value;
  return dg.evaluate(stack(entries), arguments).values();
}

double gap(const Multivector& a, const Multivector& b) { return test::magnitude(all_blades(a - b)); }

Multivector random_multivector(const VectorSpace& space, unsigned seed) {
  std::mt19937 random(seed);
  std::map<Multivector::Blade, Expr> coefficients;
  for (unsigned blade = 0; blade < 1U << space.dimension(); ++blade)
    coefficients.emplace(blade, static_cast<double>(random()) / 0x1p31 - 1);
  return {space, coefficients};
}

std::vector<VectorSpace::Basis> some_bases() {
  return {{1},
          {2},
          {.names = {"i", "j", "k"}},
          {.metric = {{2, 0.5, -0.25}, {0.5, 1, 0.75}, {-0.25, 0.75, 3}}},
          {.metric = {{1, 0, 0, 0}, {0, -1, 0, 0}, {0, 0, -1, 0}, {0, 0, 0, -1}}},
          {.metric = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 0, -1}, {0, 0, -1, 0}}},
          {5}};
}

}  // namespace

TEST_CASE("the geometric product is that of the Clifford algebra of the metric", "[multivector]") {
  const VectorSpace space(GENERATE(from_range(some_bases())));
  const VectorSpace::Basis& basis = space.basis();
  CAPTURE(basis.metric);
  // These two laws define the algebra.
  for (int i = 0; i < space.dimension(); ++i)
    for (int j = 0; j < space.dimension(); ++j) {
      const Multivector u = space[basis.names[i]], v = space[basis.names[j]];
      CHECK(gap(u * v + v * u, space.scalar(2 * basis.metric[i][j])) == 0);
    }
  const Multivector a = random_multivector(space, 1), b = random_multivector(space, 2),
                    c = random_multivector(space, 3);
  CHECK(gap((a * b) * c, a * (b * c)) < 1e-12);

  const Multivector v = grade(a, 1);
  CHECK(gap(v * (b - grade(b, 0)), inner(v, b - grade(b, 0)) + outer(v, b - grade(b, 0))) < 1e-14);
  CHECK(gap(outer(v, v), space.scalar(0)) == 0);
  CHECK(gap(reverse(a * b), reverse(b) * reverse(a)) < 1e-13);
  CHECK(gap(dual(a) * space.pseudoscalar(), a) < 1e-14);
  for (const Multivector& m : {a, v, grade(b, 0) + grade(b, 2)})
    CHECK(gap(m * inverse(m), space.scalar(1)) < 1e-10);
}

TEST_CASE("multivectors with symbolic coefficients give cross products, normals and rotations",
          "[multivector]") {
  const VectorSpace space(3), plane(2);
  const Expr s = input("s");
  const Multivector u = space.vector(stack({1, 2, s})), v = space.vector(stack({s, 5, 6}));
  CHECK(all_blades(dual(outer(u, v)), {{"s", 3}}) == std::vector<double>{0, -3, 3, 0, -1, 0, 0, 0});
  CHECK(all_blades(inner(u, v), {{"s", 3}})[0] == 31);
  CHECK(all_blades(plane.vector(dual(plane.vector(stack({0, s}))).vector()), {{"s", 3}}) ==
        std::vector<double>{0, 3, 0, 0});

  const Multivector rotor = plane.scalar(cos(s / 2)) - sin(s / 2) * plane["e0"] * plane["e1"];
  CHECK(test::distance(all_blades(rotor * plane["e0"] * reverse(rotor), {{"s", 0.7}}),
                       {0, std::cos(0.7), std::sin(0.7), 0}) < 1e-15);
  CHECK(to_string(Multivector(plane, {{0, 2}, {3, s}})) == "2 + s*e0^e1");
}

TEST_CASE("an inverse is accurate or not finite, in any dimension", "[multivector]") {
  const VectorSpace space(8);
  const auto error = [&](const Multivector& a) { return all_blades(a * inverse(a) - space.scalar(1)); };
  // A unit vector has the eigenvalues 1 and -1, so this has the condition number 200.
  const auto nearly_singular = [&](int span) {
    Multivector a = space.scalar(1.01);
    for (int i = 0; i < span; ++i) a = a + space[space.basis().names[i]] / std::sqrt(span);
    return a;
  };
  for (const int span : {1, 4, 5}) CHECK(test::magnitude(error(nearly_singular(span))) < 1e-12);
  CHECK(test::magnitude(error(1e30 * space["e3"] * space["e7"])) < 1e-15);
  CHECK(std::isnan(all_blades(inverse(nearly_singular(7)))[0]));
}

TEST_CASE("the pseudoscalar has unit size in any units, and with null basis vectors", "[multivector]") {
  using Metric = std::vector<std::vector<double>>;
  // Its square is the sign of the determinant times (-1)^(n (n - 1) / 2).
  for (const auto& [metric, square] : {std::pair{Metric{{9e16, 0}, {0, -1e-9}}, 1},
                                       {Metric{{0, 2}, {2, 0}}, 1},
                                       {Metric{{1, 1}, {1, 1 + 0x1p-30}}, -1},
                                       {Metric{{2, 1, 0}, {1, 0, 3}, {0, 3, 1}}, 1}}) {
    const VectorSpace space({.metric = metric});
    CHECK(test::magnitude(all_blades(space.pseudoscalar() * space.pseudoscalar() - space.scalar(square))) <
          1e-14);
  }
}

TEST_CASE("spaces and multivectors that make no sense are refused", "[multivector]") {
  CHECK_THROWS_WITH(VectorSpace({.dimension = 3, .metric = {{1, 0}, {0, 1}}}),
                    says("2 rows") && says("dimension 3"));
  CHECK_THROWS_WITH(VectorSpace({.metric = {{1, 0}, {0}}}), says("a row of 1"));
  CHECK_THROWS_WITH(VectorSpace({.metric = {{1, 2}, {0, 1}}}), says("symmetric"));
  CHECK_THROWS_WITH(VectorSpace({.names = {"a", "b", "a"}}), says("a name of its own"));
  CHECK_THROWS_WITH(VectorSpace(0), says("the dimension is 0"));
  CHECK_THROWS_WITH(VectorSpace(2)["e2"], says("no basis vector 'e2'"));
  CHECK_THROWS_WITH(VectorSpace(2)["e0"] * VectorSpace(3)["e0"], says("different spaces"));
  CHECK_THROWS_WITH(dual(VectorSpace({.metric = {{1, 0}, {0, 0}}})["e0"]), says("singular"));
  for (const std::vector<std::vector<double>>& rounded :
       {std::vector<std::vector<double>>{{0.1, 0.3}, {0.3, 0.9}},
        {{0.1, 0.2, 0.3}, {0.2, 0.7, 0.9}, {0.3, 0.9, 1.2}}})
    CHECK_THROWS_WITH(VectorSpace({.metric = rounded}).pseudoscalar(), says("singular"));
  CHECK_THROWS_WITH(inverse(grade(VectorSpace(2)["e0"], 2)), says("is zero"));
  CHECK_THROWS_WITH(Multivector(VectorSpace(2), {{4, 1}}), says("no blade 0b100"));
  CHECK_THROWS_AS(all_blades(VectorSpace(2).vector(stack({1, 2, 3}))), TypeError);
}
