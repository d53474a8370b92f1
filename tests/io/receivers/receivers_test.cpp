#include <opflow/io/receivers/receivers.hpp>

#include <opflow/io/checkpoint/checkpoint.hpp>
#include <opflow/io/receivers/growing_file.hpp>
#include <opflow/io/receivers/resampler.hpp>

#include "support/catch.hpp"
#include "support/datasets.hpp"
#include "support/files.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;
namespace fs = std::filesystem;

namespace {

/// u = [x cos(t), x sin(t)], at three points.
struct Turning {
  Observer recorder(ReceiverOptions::Earlier earlier = ReceiverOptions::Earlier::Refuse,
                    double every = 0.03) const {
    return receivers(file, u, {{{0.25}, {0.5}, {1}}, {"A", "Bé", "C"}}, every, {earlier});
  }

  /// Gives the number of times.
  std::size_t check_exact(double tolerance) const {
    const Dataset times = read_dataset(file, "time"), found = read_dataset(file, "values");
    std::vector<double> expected;
    for (std::size_t k = 0; k < times.values.size(); ++k)
      for (const double at : {0.25, 0.5, 1.0})
        expected.insert(expected.end(), {at * std::cos(0.03 * k), at * std::sin(0.03 * k)});
    CHECK(times.values.back() == 0.03 * (times.values.size() - 1));
    CHECK(found.extents == std::vector<hsize_t>{times.values.size(), 3, 2});
    CHECK(distance(found.values, expected) < tolerance);
    return times.values.size();
  }

  ScratchFolder folder;
  fs::path file = folder.path() / "new/turning.h5";
  Expr u = input("u");
  Operator rates{{"u", stack({-u[1], u[0]})}};
  const State start{{box_mesh({.cells = {2}}), 1, on_host()}, {{"u", stack({x(), 0})}}};
  State state = start;
};

}  // namespace

TEST_CASE("resampling is exact for polynomials of degree 7, and a tiny step amplifies no error") {
  const bool has_tiny_step = GENERATE(false, true);
  const auto f = [](double t) { return std::pow(t - 1, 7) + t; };
  Resampler resampler(0.02, {{0, {f(0)}}});
  int rows = 0;
  const auto check = [&](const Resampler::Sample& row) {
    CHECK(row.time == 0.02 * rows++);
    CHECK(row.values[0] == Approx(f(row.time)).epsilon(0).margin(has_tiny_step ? 2e-8 : 1e-13));
  };
  for (int step = 1; step <= 20; ++step) {
    const double t = 0.1 * step + (step < 20 ? 0.002 * std::sin(step) : 0);
    resampler.add({t, {f(t)}}, check);
    if (has_tiny_step && step == 9) resampler.add({t + 1e-12, {f(t) + 1e-9}}, check);
  }
  resampler.finish(check);
  CHECK(rows == 101);
}

TEST_CASE_METHOD(Turning, "receivers are as accurate between steps as at them, and change no step") {
  const auto [method, size] = GENERATE(std::pair<Method, StepSize>(lsrk4(), 0.17),
                                       std::pair<Method, StepSize>(dopri5(), AdaptiveStep{1e-7}));
  State unwatched = start;
  const std::int64_t steps = Stepper(method, rates, size).advance(unwatched, 3.0).steps;
  CHECK(Stepper(method, rates, size).advance(state, 3.0, {recorder()}).steps == steps);
  CHECK(steps < 50);
  CHECK(check_exact(1.5 * state.evaluate(maximum(length(u - x() * stack({cos(t()), sin(t())})))).value()) ==
        101);
  CHECK(read_dataset(file, "points").values == std::vector{0.25, 0.5, 1.0});
}

TEST_CASE_METHOD(Turning, "receivers continue bit for bit, from the last state or from an earlier one") {
  Stepper stepper(lsrk4(), rates, 0.04);
  stepper.advance(state, Steps{40}, {recorder()});
  const Dataset whole = read_dataset(file, "values");
  CHECK_THROWS_WITH(stepper.advance(state, Steps{50}, {recorder()}), says("is there already"));

  state = start;
  const Observer in_parts = recorder(ReceiverOptions::Earlier::Replace);
  stepper.advance(state, Steps{3}, {in_parts});
  stepper.advance(state, Steps{17}, {in_parts});
  State earlier = state;
  stepper.advance(state, Steps{40}, {in_parts});
  CHECK(read_dataset(file, "values").values == whole.values);
  stepper.advance(earlier, Steps{40}, {recorder(ReceiverOptions::Earlier::Continue)});
  CHECK(read_dataset(file, "values").values == whole.values);
  CHECK_FALSE(fs::exists(file.parent_path() / "superseded-1"));
}

TEST_CASE_METHOD(Turning, "receivers do not interpolate across a change of the state") {
  Stepper stepper(lsrk4(), rates, 0.04);
  const Observer observer = recorder();
  stepper.advance(state, Steps{20}, {observer});
  state.assign({{"u", -u}});
  stepper.advance(state, Steps{40}, {observer});
  const Dataset found = read_dataset(file, "values");
  REQUIRE(found.extents[0] == 54);
  for (int k = 0; k < 54; ++k)
    CHECK(found.values[6 * k + 4] == Approx((k < 27 ? 1 : -1) * std::cos(0.03 * k)).margin(1e-7));
}

TEST_CASE_METHOD(Turning, "a file of other receivers, or a damaged one, is set aside") {
  Stepper stepper(lsrk4(), rates, 0.04);
  stepper.advance(state, Steps{10}, {recorder({}, GENERATE(0.05, 0.03))});
  if (read_dataset(file, "time").values[1] == 0.03) fs::resize_file(file, fs::file_size(file) - 8);
  stepper.advance(state, Steps{20}, {recorder(ReceiverOptions::Earlier::Continue)});
  CHECK(fs::exists(file.parent_path() / "superseded-1/turning.h5"));
  CHECK(read_dataset(file, "time").values.front() == Approx(0.42));
}

TEST_CASE("a growing file is whole after each commit, also when it outgrows its room") {
  const ScratchFolder folder;
  const fs::path path = folder.path() / "growing.h5";
  GrowingFile file(path, [](hid_t) {}, {{"a", {1000}}, {"b", {}}});
  std::vector<double> a, b;
  for (int round = 0; round < 12; ++round) {
    CHECK(read_checked(hdf5::open_file(path), "a") == a);
    CHECK(read_checked(hdf5::open_file(path), "b") == b);
    a.insert(a.end(), 1000, round);
    b.insert(b.end(), round, round);
    file.append(0, std::span(a).last(1000));
    file.append(1, std::span(b).last(round));
    file.commit();
  }
}
