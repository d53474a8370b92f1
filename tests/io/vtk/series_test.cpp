#include <opflow/io/vtk/series.hpp>

#include <opflow/core/base/error.hpp>
#include <opflow/core/base/files.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/solving.hpp"

using namespace opflow;
using Earlier = VtkOptions::Earlier;

namespace {

namespace fs = std::filesystem;
using Lines = std::vector<std::string>;

/// "time number" for each entry of a folder's list.
Lines entries(const fs::path& folder) {
  const std::string text = read_file(folder / "solution.pvd");
  const auto attribute = [&](const std::string& name, std::size_t from) {
    const std::size_t start = text.find(name + "=\"", from) + name.size() + 2;
    return text.substr(start, text.find('"', start) - start);
  };
  Lines found;
  for (auto at = text.find("<DataSet"); at != std::string::npos; at = text.find("<DataSet", at + 1)) {
    found.push_back(attribute("timestep", at) + " " +
                    std::to_string(std::stoi(attribute("file", at).substr(9))));
    CHECK(fs::exists(folder / attribute("file", at)));
  }
  return found;
}

void run(const fs::path& folder, Earlier earlier, const std::vector<double>& times,
         const char* contents = "") {
  VtkSeries series(folder, earlier);
  const VtkFrame frame{[&] { return contents; }};
  series.resume(times.at(0), frame);
  for (const double time : std::span(times).subspan(1)) series.add(time, frame);
}

State decaying() { return {Discretization(box_mesh({.cells = {2}}), 1, test::on_host()), {{"u", 1}}}; }
Stepper decay() { return {rk4(), {{"u", -input("u")}}, 0.25}; }

}  // namespace

TEST_CASE("a series lists each time once, with all its digits") {
  const test::ScratchFolder scratch;
  const fs::path folder = scratch.path() / "new" / "out";
  run(folder, Earlier::Refuse, {0.1 + 0.2, 8e6, 8e6, 8e6 + 0.1});
  CHECK(entries(folder) == Lines{"0.30000000000000004 0", "8000000 1", "8000000.1 2"});
  run(folder, Earlier::Continue, {8e6 + 0.1, 8e6 + 0.2});
  CHECK(entries(folder) == Lines{"0.30000000000000004 0", "8000000 1", "8000000.1 2", "8000000.2 3"});
}

TEST_CASE("a continued series keeps the earlier entries and overwrites no file") {
  const test::ScratchFolder scratch;
  run(scratch.path(), Earlier::Continue, {3, 4, 5}, "first");
  run(scratch.path(), Earlier::Continue, {GENERATE(4.0, 4.5), 5, 6}, "second");
  CHECK(entries(scratch.path()) == Lines{"3 0", "4 1", "5 3", "6 4"});
  CHECK(read_file(scratch.path() / "solution-00001.vtu") == "first");
  CHECK(read_file(scratch.path() / "solution-00002.vtu") == "first");
  CHECK_THAT(read_file(scratch.path() / "superseded-1/solution.pvd"), says("solution-00002.vtu"));

  scratch.write("solution.pvd", "<VTKFile><Collection><DataSet timestep=");
  CHECK_THROWS_WITH(run(scratch.path(), Earlier::Continue, {}), says("solution.pvd: the list is damaged"));
}

TEST_CASE("a fresh series replaces an earlier one only when told to, and once it has something to write") {
  const test::ScratchFolder scratch;
  scratch.write("solution-best.vtu", "");
  run(scratch.path(), Earlier::Refuse, {0, 1});
  CHECK_THROWS_WITH(vtk(scratch.path()), says("earlier run's output") && says("Replace"));

  State state = decaying();
  const auto advance = [&](const NamedExprs& derived) {
    decay().advance(state, 0.0, {vtk(scratch.path(), {}, {.derived = derived, .earlier = Earlier::Replace})});
  };
  CHECK_THROWS_WITH(advance({{"u", 2}}), says("'u' has the name of a field"));
  CHECK_THROWS_WITH(advance({{"side", interior(input("u"))}}), says("'side' has values only on faces"));
  const Fields listed{{"a", state.discretization().field(std::vector{1.0}, Domain::points("list", 1))}};
  const VtkOptions on_points{{{"b", input("a")}}, listed, Earlier::Replace};
  CHECK_THROWS_WITH(vtk(scratch.path(), {}, on_points).on_output(state), says("'b' is on points"));
  CHECK(entries(scratch.path()) == Lines{"0 0", "1 1"});

  advance({});
  CHECK(entries(scratch.path()) == Lines{"0 0"});
  CHECK_FALSE(fs::exists(scratch.path() / "solution-00001.vtu"));
  CHECK(fs::exists(scratch.path() / "solution-best.vtu"));
}

TEST_CASE("an observer goes on with its series, and compiles its fields once") {
  const test::ScratchFolder scratch;
  State state = decaying();
  Stepper stepper = decay();
  const Observer observer = vtk(scratch.path(), 0.5, {.derived = {{"twice", 2 * input("u")}}});
  stepper.advance(state, 0.5, {observer});
  const double compiling = state.discretization().statistics().compile_seconds;
  stepper.advance(state, 1.25, {observer});
  CHECK(state.discretization().statistics().compile_seconds == compiling);
  CHECK(entries(scratch.path()) == Lines{"0 0", "0.5 1", "1 2", "1.25 3"});
}

TEST_CASE("write_vtk has finished its frame when it returns, and starts or continues a series") {
  const test::ScratchFolder scratch;
  State state = decaying();
  write_vtk(scratch.path(), state);
  CHECK(entries(scratch.path()) == Lines{"0 0"});
  decay().advance(state, 0.5);
  CHECK_THROWS_AS(write_vtk(scratch.path(), state), InputError);
  write_vtk(scratch.path(), state, {.earlier = Earlier::Continue});
  write_vtk(scratch.path(), state, {.earlier = Earlier::Continue});
  CHECK(entries(scratch.path()) == Lines{"0 0", "0.5 1"});
}

TEST_CASE("every state of one time gets a frame, at a timestep of its own") {
  const test::ScratchFolder steady, stepped;
  State state = decaying();
  for (const double value : {1.0, 2.0, 2.0, 3.0}) {
    state.assign({{"u", value}});
    write_vtk(steady.path(), state, {.earlier = Earlier::Continue});
  }
  CHECK(entries(steady.path()) == Lines{"0 0", "1 1", "2 2"});

  const Observer observer = vtk(stepped.path());
  decay().advance(state, 1.0, {observer});
  state.assign({{"u", 0}});
  decay().advance(state, 2.0, {observer});
  CHECK(entries(stepped.path()) == Lines{"0 0", "1 1", "1.000000000002 2", "2 3"});
}

TEST_CASE("a second run does not mix with the series of the first") {
  const test::ScratchFolder scratch;
  const Earlier earlier = GENERATE(Earlier::Refuse, Earlier::Replace, Earlier::Continue);
  const Observer observer = vtk(scratch.path(), 0.5, {.earlier = earlier});
  State first = decaying(), second = decaying();
  second.assign({{"u", 2}});
  decay().advance(first, 1.0, {observer});
  const Lines before = entries(scratch.path());
  if (earlier == Earlier::Continue) {
    decay().advance(second, 0.5, {observer});
    CHECK(entries(scratch.path()) == Lines{"0 3", "0.5 4"});
    CHECK(entries(scratch.path() / "superseded-1") == before);
  } else {
    CHECK_THROWS_WITH(decay().advance(second, 0.5, {observer}), says("t = 0 after one of t = 1"));
    CHECK(entries(scratch.path()) == before);
  }
}

TEST_CASE("names that XML cannot hold, and intervals that would fill the disk, are refused") {
  const test::ScratchFolder scratch;
  State state = decaying();
  for (const char* name : {"a\uFFFF", "\xE9", "\xED\xA0\x80", "\a"}) {
    CHECK_THROWS_WITH(write_vtk(scratch.path(), state, {.derived = {{name, x()}}}), says("XML"));
    CHECK_THROWS_WITH(write_vtk(scratch.path(), State(state.discretization(), {{name, 1}})), says("XML"));
  }
  CHECK_THROWS_WITH(vtk(scratch.path(), 1e-300), says("fill the disk"));
  CHECK(fs::is_empty(scratch.path()));
  CHECK_THROWS_WITH(decay().advance(state, 100.0, {vtk(scratch.path(), 1e-12)}),
                    says("0.25 writes at each step"));
}

TEST_CASE("a file that cannot be written fails the run, and stays off the list") {
  const test::ScratchFolder scratch;
  State state = decaying();
  const Observer observer = vtk(scratch.path(), 0.5);
  fs::create_directory(scratch.path() / "solution-00001.vtu");
  // The failing file is the run's last, or one of many.
  CHECK_THROWS_WITH(decay().advance(state, GENERATE(0.5, 100.0), {observer}),
                    says("solution-00001.vtu: cannot write"));
  CHECK(state.time() <= 1);
  CHECK(entries(scratch.path()) == Lines{"0 0"});
  CHECK_THROWS_AS(vtk(scratch.write("file", "") / "out"), RunError);
}
