#include <opflow/arrays/loop_kernel.hpp>
#include <opflow/arrays/reduction.hpp>

#include "comparing.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// Members of several dtypes and shapes, out of alphabetical order.
Fields own_reduction(const Discretization& dg) {
  const Reduction summary({{"top", "u", "max(a.top, b.top)", "-inf()"},
                           {"above", "u > 0.3", "a.above or b.above", false},
                           {"place", "p", "where(b.top > a.top, b.place, a.place)", 0},
                           {"count", "cast(u > 0.3, int32)", "a.count + b.count", 0}});
  const ByName<Expr> found =
      call(summary, {{"u", input("c") * x() * (1.1 - x()) + y() / 7}, {"p", position(2)}});
  return bind(Operator(NamedExprs(found.begin(), found.end())), dg)({{"c", 1.0}});
}

}  // namespace

TEST_CASE("a user's reduction over the mesh is global") {
  check_like_serial(cut(rough_box(2, 8)), 2, own_reduction);
  check_like_serial(in_parts({.cells = {2, 1}}), 2, own_reduction);
  check_like_serial(in_parts({.cells = {2, 1}}), 2, [](const Discretization& dg) {
    const Expr once = call(Reduction("v", "a * b", 1), {{"v", 1 + element_mean(x())}});
    return bind({{"hoisted", once * input("c")}}, dg)({{"c", 2.0}});
  });
}

TEST_CASE("a rank without elements adds nothing to a user's reduction, not even its neutral element") {
  const Discretization dg(box_mesh({.cells = {1}}, world()), 1, on_host());
  CHECK(dg.evaluate(call(Reduction("v", "max(a, b)", 0), {{"v", -1 - x()}})).value() == -1);
}

TEST_CASE("a user's reduction is global in generated kernels too", "[.opencl]") {
  if (!has_opencl()) return;
  const auto total = [](const Discretization& dg) {
    const Field sizes =
        dg.field(std::vector(2 * dg.mesh().element_count(), 3.0), {Domain::element(), Shape{2}});
    return bind({{"total", call(Reduction("v", "a + b", 0), {{"v", input("v")}})}}, dg)({{"v", sizes}});
  };
  check_like_serial(in_parts({.cells = {1}}), 1, total, {});
}

TEST_CASE("a neighbour reads what a user's kernel has made of each element") {
  const LoopKernel centre("{[e, i]: 0 <= e < elements and 0 <= i < nodes}", "out[e, i] = u[e, i] - u[e, 0]");
  const Expr made = call(centre, {{"u", input("c") * ripple(2)}})["out"];
  const auto compute = [&](const Discretization& dg) {
    return bind({{"rate", lift(jump(made))}}, dg)({{"c", 2.0}});
  };
  check_like_serial(in_parts({.cells = {2, 1}, .periodic = {true}}), 2, compute);
}

TEST_CASE("what would depend on the partition is refused on the mesh, and works on points") {
  const Discretization dg(box_mesh({.cells = {12}}, world()), 1, on_host());
  const Scan running("v", "a + b");
  const Reduction weighted("index * v", "a + b", 0);
  const LoopKernel total("{[e]: 0 <= e < n}", "out[0] = sum(e, v[e])");
  const NamedExprs on_mesh{{"v", element_volume()}}, on_points{{"v", input("v")}};
  CHECK_THROWS_WITH(dg.evaluate(call(running, on_mesh)), says("scan") && says("how the mesh is cut"));
  CHECK_THROWS_WITH(dg.evaluate(call(weighted, on_mesh)), says("uses 'index'"));
  CHECK_THROWS_WITH(dg.evaluate(call(total, on_mesh)["out"]), says("must be the same on all ranks"));

  const Fields list{{"v", dg.field(std::vector{1.0, 2.0, 4.0}, Domain::points("list", 3))}};
  CHECK(dg.evaluate(call(running, on_points), list).values() == std::vector{1.0, 3.0, 7.0});
  CHECK(dg.evaluate(call(weighted, on_points), list).value() == 10);
}
