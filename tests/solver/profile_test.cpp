#include <opflow/scheduler/profile.hpp>

#include <nlohmann/json.hpp>

#include <opflow/core/base/error.hpp>
#include <opflow/core/base/files.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/solving.hpp"

using namespace opflow;

namespace {

/// Runs the expression of u and v so many times, and gives the one instruction that computes it.
Profile::Instruction run(const Profiler& profiler, const Discretization& dg, const Expr& e, int times) {
  const Fields arguments{{"u", test::noise(dg)}, {"v", test::noise(dg, Shape{3})}, {"c", 2.0}};
  const BoundOperator bound = bind({{"w", e}}, dg);
  for (int i = 0; i < times; ++i) bound(arguments);
  return profiler.profile().instructions.at(0);
}

}  // namespace

TEST_CASE("a profile counts an instruction's launches, bytes and flops on every backend") {
  for (const DiscretizationOptions& options : test::backends()) {
    const Mesh mesh = box_mesh({.cells = {4, 4}});
    const Discretization older(mesh, 2, options);
    for (const bool made_before : {false, true}) {
      CAPTURE(options.device.name(), made_before);
      const Profiler profiler;
      const Discretization dg = made_before ? older : Discretization(mesh, 2, options);
      const auto found = run(profiler, dg, input("c") * input("u") + input("v")[1], 3);
      // 32 triangles of 6 nodes, each with two doubles in and one out, a product and a sum.
      CHECK(found.launches == 3);
      CHECK(found.bytes == 3 * 32 * 6 * 24);
      CHECK(found.flops == 3 * 32 * 6 * 2);
      CHECK(found.seconds > 0);
      CHECK(found.program == "w");
    }
  }
}

TEST_CASE("a matrix costs two flops an entry") {
  const Profiler profiler;
  const Discretization dg(box_mesh({.cells = {10}}), 3, test::on_host());
  run(profiler, dg, mass(input("u")), 1);
  double flops = 0;
  for (const auto& instruction : profiler.profile().instructions) flops += instruction.flops;
  // The mass matrix is full, and each node is scaled by the element's length.
  CHECK(flops == 10 * (2 * 4 * 4 + 4));
}

TEST_CASE("a long profile keeps its sums but only the first events, and one profiler runs at a time") {
  const Discretization dg(box_mesh({.cells = {1}}), 1, test::on_host());
  const Profiler profiler(/*most_events=*/10);
  CHECK_THROWS_AS(Profiler(), InputError);
  CHECK(run(profiler, dg, 2 * input("u"), 1500).launches == 1500);
  const Profile profile = profiler.profile();
  std::int64_t spans = 0;
  for (const auto& activity : profile.activities) spans += activity.count;
  CHECK(profile.events.size() == 10);
  CHECK(profile.dropped_events == 1500 + spans - 10);
}

TEST_CASE("a trace has named tracks, and a device's launches follow one another inside the host's span") {
  const std::string name = "a \"span\"\\\n";
  const Profiler profiler;
  {
    const ProfileSpan span(name);
    const Discretization dg(box_mesh({.cells = {4, 4}}), 2, test::backends().back());
    run(profiler, dg, input("c") * input("u") + input("v")[1], 5);
  }
  const test::ScratchFolder scratch;
  write_trace(scratch.path() / "trace.json", profiler.profile());

  std::map<int, std::string> tracks;
  std::map<std::string, std::vector<std::pair<double, double>>> times;
  const auto trace = nlohmann::json::parse(read_file(scratch.path() / "trace.json"));
  for (const auto& event : trace.at("traceEvents")) {
    if (event.at("name") == "thread_name") tracks[event.at("tid")] = event.at("args").at("name");
    if (event.at("ph") != "X") continue;
    const double start = event.at("ts"), duration = event.at("dur");
    const bool on_device = tracks.at(event.at("tid")) == "device 0";
    times[on_device ? "launch" : event.at("name").get<std::string>()].emplace_back(start, start + duration);
  }
  CHECK(times.at("compile").size() == 1);
  REQUIRE(times.at("launch").size() == 5);
  double reached = times.at("build kernels").at(0).second;
  for (const auto& [start, end] : times.at("launch")) {
    CHECK(start >= reached);
    CHECK(end > start);
    reached = end;
  }
  CHECK(reached <= times.at(name).at(0).second);
}
