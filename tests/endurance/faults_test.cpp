#include <thread>

#include <opflow/core/base/error.hpp>
#include <opflow/core/base/parallel.hpp>
#include <opflow/solver/stepping/stepper.hpp>

#include "endurance/faults.hpp"
#include "support/catch.hpp"
#include "support/equations.hpp"
#include "support/seeds.hpp"
#include "support/solving.hpp"

using namespace opflow;
using test::Fault;

namespace {

/// Each stage is kept once it is complete, so that a call after a failure goes on where that one stopped.
struct ResumableRun {
  std::vector<double> finish() {
    if (!dg) dg.emplace(box_mesh({.cells = {4}}), 2, options);
    if (!state) state.emplace(*dg, NamedExprs{{"u", sin(3 * x())}});
    const Observer monitor{.on_step = [](const StepRecord&) {},
                           .monitors = {{"total", integral(input("u"))}}};
    stepper.advance(*state, Steps{3}, {monitor});
    return (*state)["u"].values();
  }

  DiscretizationOptions options;
  Stepper stepper{ssprk3(), right_hand_side(test::advection(1)), automatic_step(test::advection(1))};
  std::optional<Discretization> dg;
  std::optional<State> state;
};

/// Nothing if it succeeded.
std::optional<std::string> failure_of(ResumableRun& run, Fault::Kind kind, int successes) {
  const Fault fault(kind, successes);
  try {
    run.finish();
  } catch (const std::bad_alloc&) {
    return "std::bad_alloc";
  } catch (const RunError& error) {
    return error.what();
  }
  if (kind != Fault::Kind::Object) CHECK(!Fault::has_struck());  // Some objects can be done without.
  return std::nullopt;
}

/// Drivers and queues free on threads of their own.
std::int64_t excess(std::int64_t (*live)(), std::int64_t expected) {
  for (int waits = 0; waits < 5000 && live() > expected; ++waits)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return std::max<std::int64_t>(live() - expected, 0);
}

}  // namespace

TEST_CASE("a failed kernel build, at each point of a run, is reported and the run can go on", "[faults]") {
  if (!test::has_opencl()) return;
  // The process keeps what it has built, so one run meets each failure in turn. No other test has this
  // precision.
  ResumableRun run{{.precision = DType::Float32}};
  int failures = 0;
  for (; const auto message = failure_of(run, Fault::Kind::Build, std::min(failures, 1)); ++failures) {
    REQUIRE_THAT(*message, says("could not build a kernel") && says("hint:"));
    REQUIRE(failures < 100);
  }
  CHECK(failures >= 4);
  CHECK(run.finish() == ResumableRun{run.options}.finish());
}

TEST_CASE("a failed allocation, at each point of a run, is reported, leaks nothing, and the run can go on",
          "[faults]") {
  const Fault::Kind kind = GENERATE(Fault::Kind::HostArray, Fault::Kind::DeviceBuffer, Fault::Kind::Launch);
  if (kind != Fault::Kind::HostArray && !test::has_opencl()) return;
  const DiscretizationOptions options =
      kind == Fault::Kind::HostArray ? test::on_host() : DiscretizationOptions{};
  const std::int64_t before = test::live_arrays();
  const std::vector<double> expected = ResumableRun{options}.finish();
  int successes = 0;
  for (;; ++successes) {
    CAPTURE(kind, successes);
    REQUIRE(excess(test::live_arrays, before) == 0);
    ResumableRun run{options};
    const auto message = failure_of(run, kind, successes);
    if (!message) break;
    REQUIRE_THAT(*message, says("out of memory") && says("hint:"));
    REQUIRE(run.finish() == expected);
  }
  CHECK(successes >= 10);
}

TEST_CASE("a failed new, anywhere in a run, is reported, leaks nothing, and the run can go on", "[faults]") {
  limit_loop_threads(1);  // Each thread keeps some room for good.
  const std::vector<double> expected = ResumableRun{test::on_host()}.finish();
  // OPFLOW_TEST_EFFORT=100 tries every point.
  const int stride = std::max(97 / test::seeds(1), 1);
  int failures = 0;
  for (bool has_struck = true; has_struck; ++failures) {
    CAPTURE(failures * stride);
    const std::int64_t before = test::live_objects();
    bool is_clear = true, has_resumed = false;
    {
      ResumableRun run{test::on_host()};
      const auto message = failure_of(run, Fault::Kind::Object, failures * stride);
      has_struck = Fault::has_struck();
      is_clear =
          !message || *message == "std::bad_alloc" || message->find("out of memory") != std::string::npos;
      has_resumed = run.finish() == expected;
    }
    const std::int64_t leaked = excess(test::live_objects, before);
    REQUIRE(is_clear);
    REQUIRE(has_resumed);
    REQUIRE(leaked == 0);
  }
  CHECK(failures >= 100);
}
