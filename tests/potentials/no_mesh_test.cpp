#include <opflow/core/base/error.hpp>
#include <opflow/solver/linear/dense_matrix.hpp>
#include <opflow/solver/linear/linear_solver.hpp>

#include "curves.hpp"

using namespace opflow;
using namespace opflow::potentials;

TEST_CASE("A geometry solves with a host function, and for scalars, without a mesh", "[bind]") {
  const Geometry disk({test::circle()}, {}, {.device = Device::find("host")});
  const HostFunction reverse{"reverse", Type(disk.domain(), Shape{}), [](auto in, std::span<double> out) {
                               std::ranges::reverse_copy(in[0], out.begin());
                             }};
  const Expr a = input("a");
  const Solution even = LinearSolver(bind({{"a", 2 * a + call(reverse, {a})}}, disk)).solve({{"a", 3}});
  CHECK(test::distance(even.fields.at("a").values(), std::vector(disk.domain().count, 1.0)) < 1e-12);

  const Field six = disk.field(std::vector{6.0}, Domain::scalar());
  CHECK(LinearSolver(bind({{"a", 2 * a}}, disk)).solve({{"a", six}}).fields.at("a").value() == Approx(3));
}

TEST_CASE("A geometry refuses values on a mesh, however they are asked for", "[bind]") {
  const Geometry disk({test::circle()}, {}, {.device = Device::find("host")});
  const HostFunction nodal{"nodal", Type(Domain::volume(), Shape{}), [](auto, std::span<double>) {}};
  CHECK_THROWS_WITH(disk.evaluate(call(nodal, {})), says("no domain volume"));
  const BoundOperator twice = bind({{"a", 2 * input("a")}}, disk);
  CHECK_THROWS_WITH(dense_matrix(twice, {{"a", Domain::faces()}}), says("no domain faces"));
  CHECK_THROWS_WITH(
      LinearSolver(twice, {.preconditioner = SolverOptions::Preconditioner::BlockJacobi}).solve({{"a", 1}}),
      says("not on the volume"));
}
