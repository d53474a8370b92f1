// What a multistep method remembers across a checkpoint.
#include <opflow/arrays/loop_kernel.hpp>
#include <opflow/io/checkpoint/checkpoint.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

Stepper by_ab3(const Expr& rate, const Fields& arguments = {}) {
  return {adams_bashforth(3), {{"u", rate}}, 0.125, arguments};
}

struct Continued {
  double gain;
  bool kept_history;
};

/// From u = 0 to t = 1 with `first`, through a checkpoint to `dg`, and to t = 2 with `second`.
Continued continued(State state, Stepper first, const Discretization& dg, Stepper second) {
  const ScratchFolder folder;
  first.advance(state, 1.0);
  write_checkpoint(folder.path() / "state.h5", state);
  // A copy that no stepper has seen must keep the marks.
  write_checkpoint(folder.path() / "copy.h5", read_checkpoint(folder.path() / "state.h5", dg));
  state = read_checkpoint(folder.path() / "copy.h5", dg);
  const double before = state.evaluate(integral(input("u"))).value();
  const RunReport report = second.advance(state, 2.0);
  return {state.evaluate(integral(input("u"))).value() - before, report.rhs_evaluations == report.steps};
}

}  // namespace

TEST_CASE("a history outlives a checkpoint only with the same arrays") {
  const Discretization dg(box_mesh({.cells = {2}}), 1, on_host());
  const auto with = [&](const Expr& rate) {
    const auto stepper = [&](const Expr& values) {
      return by_ab3(input("f"), {{"f", dg.interpolate(values)}});
    };
    return continued(State(dg, {{"u", 0}}), stepper(4 * x()), dg, stepper(rate));
  };
  CHECK(with(4 * x()).kept_history);
  CHECK(with(1.0).gain == Approx(1).epsilon(1e-13));
  CHECK_FALSE(with(4 - 4 * x()).kept_history);  // The same values, in other places.
}

TEST_CASE("a history outlives a checkpoint only with host functions that give the same") {
  const Discretization dg(box_mesh({.cells = {2}}), 1, on_host());
  const auto stepper = [](double slope, double offset) {
    const HostFunction function{
        .name = "rate",
        .result = Type(Domain::scalar(), Shape{}),
        .body = [=](auto in, std::span<double> result) { result[0] = slope * in[0][0] + offset; }};
    return by_ab3(call(function, {t()}));
  };
  const auto with = [&](double slope, double offset) {
    return continued(State(dg, {{"u", 0}}), stepper(1, 0), dg, stepper(slope, offset));
  };
  CHECK(with(1, 0).kept_history);
  CHECK(with(0, 3).gain == Approx(3).epsilon(1e-13));
  CHECK(with(0, 1).gain == Approx(1).epsilon(1e-13));  // At the checkpoint's time, the two agree.
}

TEST_CASE("a history outlives a checkpoint only with kernels that give the same") {
  const Discretization dg(box_mesh({.cells = {2}}), 1);
  const auto stepper = [](const std::string& rate) {
    const LoopKernel kernel("{[e,i]: 0 <= e < elements and 0 <= i < nodes}", "b[e,i] = 0 * u[e,i] + " + rate);
    return by_ab3(call(kernel, {{"u", input("u")}}));
  };
  CHECK(continued(State(dg, {{"u", 0}}), stepper("2"), dg, stepper("2")).kept_history);
  CHECK(continued(State(dg, {{"u", 0}}), stepper("2"), dg, stepper("1")).gain == Approx(1).epsilon(1e-13));
}

TEST_CASE("a history does not outlive the walls of a mesh") {
  const Discretization open(box_mesh({.cells = {2}}), 1, on_host()),
      ring(box_mesh({.cells = {2}, .periodic = {true}}), 1, on_host());
  // Each wall lets in 1, and what crosses another face cancels.
  const Expr u = input("u"), filling = lift(exterior(u, {{"default", {{"u", u + 1}}}}) - interior(u)) / 100;
  CHECK(continued(State(open, {{"u", 0}}), by_ab3(filling), open, by_ab3(filling)).kept_history);
  CHECK(continued(State(open, {{"u", 0}}), by_ab3(filling), ring, by_ab3(filling)).gain ==
        Approx(0).margin(1e-15));
}

TEST_CASE("the checkpoint of a step follows a state that was assigned, and spares another run's") {
  const ScratchFolder folder;
  State state(Discretization(box_mesh({.cells = {2}}), 1, on_host()), {{"u", 0}});
  const auto saved = [&](const std::string& name) {
    return read_checkpoint(folder.path() / name, state).evaluate(integral(input("u"))).value();
  };
  const Observer saving = checkpoints(folder.path());
  Stepper stepper(rk4(), {{"u", 1}}, 0.5);
  stepper.advance(state, 1.0, {saving});
  state.assign({{"u", 5}});
  stepper.advance(state, 1.0, {saving});
  CHECK(saved("checkpoint-00000002.h5") == Approx(5));
  CHECK_FALSE(exists(folder.path() / "superseded-1"));

  state.assign({{"u", 7}});
  stepper.advance(state, 2.0, {checkpoints(folder.path())});
  CHECK(saved("checkpoint-00000002.h5") == Approx(7));
  CHECK(saved("superseded-1/checkpoint-00000002.h5") == Approx(5));
}

TEST_CASE("a run behind the folder's checkpoints is refused before any observer writes") {
  const ScratchFolder folder;
  State state(Discretization(box_mesh({.cells = {2}}), 1, on_host()), {{"u", 0}}), start = state;
  Stepper stepper(rk4(), {{"u", 1}}, 0.5);
  stepper.advance(state, 1.0, {checkpoints(folder.path())});
  const Observer earlier{.on_output = [](const State&) { FAIL_CHECK("an observer has written"); }};
  CHECK_THROWS_WITH(stepper.advance(start, 1.0, {earlier, checkpoints(folder.path())}), says("lies ahead"));
  CHECK_THROWS_WITH(checkpoints(folder.path(), 1e-300), says("fill the disk"));
}
