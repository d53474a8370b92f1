#include <numeric>

#include <opflow/core/base/error.hpp>
#include <opflow/core/expr/parser.hpp>

#include "support/catch.hpp"
#include "support/solving.hpp"

using namespace opflow;

TEST_CASE("values on points are computed and reduced beside those of the mesh", "[points]") {
  const Discretization dg(test::rough_box(2, 2), 2,
                          GENERATE(from_range(test::backends({"lanes", "tiles", "mma"}))));
  const Expr a = input("a"), b = input("b");
  const BoundOperator op =
      bind({{"scaled", stack({a, 1}) * maximum(b)}, {"total", sum(a * a) + integral(x() * sum(b))}}, dg);
  std::vector<double> counting(1000);
  std::iota(counting.begin(), counting.end(), 1);
  const Fields results = op({{"a", dg.field(counting, Domain::points("many", 1000))},
                             {"b", dg.field(std::vector{-3.0, -1.0, -2.0}, Domain::points("few", 3))}});
  std::vector<double> scaled;
  for (const double value : counting) scaled.insert(scaled.end(), {-value, -1});
  CHECK(results.at("scaled").values() == scaled);
  CHECK(results.at("scaled").type().domain == Domain::points("many", 1000));
  CHECK(results.at("total").value() == Approx(1000.0 * 1001 * 2001 / 6 - 3).epsilon(1e-15));
}

TEST_CASE("points mix with nothing but scalars", "[points]") {
  const Expr a = input("a", Domain::points("left", 3)), b = input("b", Domain::points("right", 3));
  CHECK_THROWS_WITH((Operator{{"r", a + b}}), says("points of \"left\"") && says("points of \"right\""));
  CHECK_THROWS_AS((Operator{{"r", a * x()}}), TypeError);
  CHECK_THROWS_AS((Operator{{"r", element_volume() * a}}), TypeError);
  for (const Expr& e : {grad(a), lift(a), jump(a), integral(a), norm(a), element_sum(a)})
    CHECK_THROWS_WITH((Operator{{"r", e}}), says("needs values on the mesh"));
  CHECK(Operator{{"r", a + input("c")}}.input_types().at("c").domain == Domain::points("left", 3));
  CHECK(parse(to_string(a)) == a);
}
