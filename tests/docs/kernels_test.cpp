// The manual's C++ on users' kernels and on layer potentials.
#include <cstdlib>
#include <numeric>

#include "manual.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// The entries 0, 1, 2 and so on, row by row.
Array counting(std::int64_t rows, std::int64_t columns) {
  std::vector<double> entries(rows * columns);
  std::iota(entries.begin(), entries.end(), 0);
  return Array(entries).reshape({rows, columns});
}

}  // namespace

TEST_CASE("reductions give a sum of squares, and the place of the least entry") {
  const Desk desk;
#include "kernels/reductions.cpp"
  CHECK(desk.printed() == "26");
#include "kernels/reductions-2.cpp"
  CHECK(at == 1);
}

TEST_CASE("scans give sums, offsets and the heads of segments") {
  const Desk desk;
  const Array x(std::vector{3.0, 1.0, 4.0}), counts(std::vector{2, 5, 1});
#include "kernels/scans.cpp"
  CHECK(sums.values<double>() == std::vector{3.0, 4.0, 8.0});
  CHECK(counts.values<int>() == std::vector{0, 2, 7});
  const Array first = heads({{"x", x}, {"flag", Array(std::vector{true, false, true})}});
  CHECK(first.values<double>() == std::vector{3.0, 3.0, 4.0});
}

TEST_CASE("a reduction and a loop kernel work within operators") {
  const Desk desk;
  const Discretization dg(box_mesh({.cells = {2, 2}}), 1);
#include "kernels/in-an-operator.cpp"
  const Fields summit = bind(monitors, dg)({{"u", dg.interpolate(x() - y())}});
  CHECK(summit.at("height").value() == Approx(1));
  CHECK(largest_difference(summit.at("place").values(), {1, 0}) < 1e-15);

#include "loop-kernels/in-an-operator.cpp"
  const Field gaps = dg.evaluate(gap, {{"u", dg.interpolate(x())}});
  const Field expected = dg.interpolate(element_maximum(x()) - x());
  CHECK(largest_difference(gaps.values(), expected.values()) < 1e-15);
}

TEST_CASE("operators have derivatives, and a loop kernel has those that it is given") {
  const Desk desk;
  const Discretization dg(box_mesh({.cells = {2}}), 2);
#include "gradients/derivatives-of-operators.cpp"
  const Fields given{{"u", dg.interpolate(x() * x())}, {"v", dg.interpolate(x())}};
  // Twice the energy of v.
  CHECK(dg.evaluate(sum(hessian_times_v * input("v")), given).value() == Approx(1));

#include "gradients/kernels-and-host-functions.cpp"
  CHECK(dg.evaluate(adjoint(v * v / 2, u), given).values() == given.at("u").values());
  CHECK(dg.evaluate(tangent(v, u, u), given).values() == dg.evaluate(v, given).values());
  CHECK_THROWS_WITH(dg.evaluate(adjoint(flipped(u), u), given), says("has no derivative"));
}

TEST_CASE("a stencil takes the mean of four neighbours, and leaves its ghosts") {
  const Desk desk;
  const Array u = counting(3, 3), v(DType::Float64, {3, 3});
#include "kernels/stencils.cpp"
  CHECK(v.values<double>() == std::vector<double>{0, 0, 0, 0, 4, 0, 0, 0, 0});
}

TEST_CASE("the transformed kernels multiply matrices, and count their operations") {
  const Desk desk;
  const Array a = counting(2, 2), b = counting(2, 2);
  const std::vector<double> square{2, 3, 6, 11};
#include "loop-kernels/loop-kernels.cpp"
  CHECK(c.values<double>() == square);
#include "loop-kernels/counts.cpp"
  CHECK(flops == 2 * std::pow(4096, 3));
  CHECK_THAT(desk.printed(), says("float32 *: n^3"));
#include "loop-kernels/testing-a-transformed-kernel.cpp"
  CHECK(result.agrees());
  using enum LoopTag;
  const LoopKernel blocked = plain.split("i", 64, Group1)
                                 .split("i_inner", 16, Unroll, Local1)
                                 .split("j", 64, Group0)
                                 .split("j_inner", 16, Unroll, Local0)
                                 .split("k", 16, Sequential, Unroll)
                                 .reorder({"k_outer", "k_inner", "i_inner_outer", "j_inner_outer"})
                                 .prefetch("a", {"k_inner"})
                                 .prefetch("b", {"k_inner"});
  CHECK(blocked({{"a", a}, {"b", b}})["c"].values<double>() == square);
}

TEST_CASE("a kernel calls another on each row") {
  const Desk desk;
#include "loop-kernels/calls.cpp"
  CHECK(rows({{"a", counting(2, 2)}})["b"].values<double>() == std::vector<double>{0, 1, 4, 6});
}

TEST_CASE("a double layer gives xy inside the starfish") {
  const Desk desk;
  unsetenv("OPFLOW_DEVICE");  // The host would take much longer.
#include "potentials/layer-potentials.cpp"
  CHECK(largest_difference(u, {0.1 * 0.2, 0}) < 1e-9);
}
