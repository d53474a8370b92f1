// Kernels and host functions where an operator must be linear.
#include <opflow/solver/linear/dense_matrix.hpp>
#include <opflow/solver/stepping/stepper.hpp>

#include "running.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

Expr at_each_node(const std::string& formula, const NamedExprs& arguments) {
  return call(LoopKernel("{[e,i]: 0<=e<elements and 0<=i<nodes}", "b[e,i] = " + formula), arguments);
}

}  // namespace

TEST_CASE("a linear kernel may be implicit, with a constant term outside it") {
  const Discretization dg(box_mesh({.cells = {1}}), 1, on_host());
  const Expr u = input("u"), rate = at_each_node("-a[e,i]", {{"a", u - 1}});
  CHECK(dense_matrix(bind({{"r", rate}}, dg), {{"u", {}}}).values == std::vector<double>{-1, 0, 0, -1});
  State state(dg, {{"u", 0}});
  Stepper(ark3({{"u", rate}}), {{"u", 0}}, 0.1).advance(state, 1.0);
  CHECK(state["u"].values()[0] == Approx(1 - std::exp(-1)).margin(1e-4));  // Of the order dt^3.
}

TEST_CASE("an affine or nonlinear kernel is refused wherever an operator must be linear") {
  const auto [formula, cause] =
      GENERATE(table<std::string, std::string>({{"1 - a[e,i]", "zero for zero"},
                                                {"-a[e,i] * a[e,i]", "is nonlinear for"},
                                                {"min(a[e,i], 300)", "is nonlinear for"}}));
  const Discretization dg(box_mesh({.cells = {2}}), 2, on_host());
  const Expr u = input("u");
  const Operator op{{"u", 1e9 * u + at_each_node(formula, {{"a", u}})}};
  State state(dg, {{"u", 1}});
  CHECK_THROWS_WITH(dense_matrix(bind(op, dg), {{"u", {}}}), says(cause));
  CHECK_THROWS_WITH(LinearSolver(bind(op, dg)).solve({{"u", 1}}), says(cause));
  CHECK_THROWS_WITH(solve_steady(op, state), says(cause));
  CHECK_THROWS_WITH(Stepper(ark3(op), {{"u", 0}}, 0.1).advance(state, 1.0),
                    says("implicit_test.cpp:") && says(cause));
}

TEST_CASE("a host function is tried again when its other operands change") {
  const Discretization dg(box_mesh({.cells = {1}}), 1, on_host());
  const HostFunction relax{"relax", {Domain::volume(), Shape{}}, [](auto given, std::span<double> result) {
                             for (std::size_t i = 0; i < result.size(); ++i)
                               result[i] = given[1][0] - given[0][i];
                           }};
  const Expr u = input("u");
  LinearSolver solver(bind({{"u", call(relax, {u, input("c")})}}, dg), {}, {{"c", 0.0}});
  CHECK(solver.solve({{"u", 2}}).fields.at("u").values()[0] == Approx(-2));
  solver.set_arguments({{"c", 1.0}});
  CHECK_THROWS_WITH(solver.solve({{"u", 2}}), says("zero for zero"));
  State state(dg, {{"u", 1}});
  CHECK_THROWS_WITH(Stepper(ark3({{"u", call(relax, {u, t()})}}), {{"u", 0}}, 0.1).advance(state, 1.0),
                    says("zero for zero"));
}
