#include "support/catch.hpp"
#include "support/curved.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

TEST_CASE("explain counts what a generated kernel computes, loads and stores") {
  // A triangle of order 2 has 6 nodes, and 3 faces of 3.
  const Discretization dg(periodic_box(2, 2), 2, on_host());
  const Expr u = input("u"), w = input("w"), c = input("c");
  const Fields arguments{{"u", dg.interpolate(x())},
                         {"w", dg.evaluate(cast(element_volume(), DType::Float32))},
                         {"c", dg.evaluate(sum(x()))}};
  const auto explained = [&](const Expr& e) {
    return bind(Operator{{"result", e}}, dg).explain(arguments).instructions;
  };

  CHECK_THAT(explained(sqrt(u) * (c * c) + w),
             says("float64 sqrt: 6 * elements\n") && says("float64 *: 6 * elements + 1\n") &&
                 says("float64 uniform loads: 1\n") && says("float32 consecutive loads: elements\n") &&
                 says("float64 consecutive loads: 6 * elements\n") &&
                 says("float64 consecutive stores: 6 * elements\n"));
  CHECK_THAT(explained(jump(u)),
             says("float64 -: 9 * elements\n") && says("float64 scattered loads: 18 * elements\n") &&
                 says("int32 consecutive loads: 3 * elements\n") && !says("float64 consecutive loads"));
  // Of the mass matrix's 36 entries, the 12 between a corner and the middle of its own edges are zero.
  CHECK_THAT(explained(mass(u)), says("float64 +: 24 * elements\n"));
  CHECK_THAT(explained(maximum(u)),
             says("float64 max: 6 * elements\n") && says("float64 uniform stores: 1\n"));
}

TEST_CASE("explain counts curved and straight elements apart") {
  const Discretization dg(disk(5, 2), 2, on_host());
  CHECK_THAT(
      bind(Operator{{"slope", grad(input("u"))}}, dg).explain({{"u", dg.interpolate(x())}}).instructions,
      says("on curved elements:\n") && says("on straight elements:\n"));
}
