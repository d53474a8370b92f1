#include <opflow/backends/opencl/binary_cache.hpp>
#include <opflow/core/base/files.hpp>

#include "support/catch.hpp"
#include "support/equations.hpp"
#include "support/files.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;
namespace fs = std::filesystem;

namespace {

std::vector<fs::path> entries(const fs::path& folder) { return {fs::directory_iterator(folder), {}}; }

/// Runs the hidden test below in new processes, all at once, and returns how many kernels each built.
std::string builds_in_processes(const ScratchFolder& scratch, int processes) {
  const std::string command = "cd '" + scratch.path().string() + "' && : > builds && for i in $(seq " +
                              std::to_string(processes) + "); do OPFLOW_CACHE_DIR=cache '" +
                              fs::read_symlink("/proc/self/exe").string() +
                              "' '[.process]' 2>> builds > /dev/null || echo failed >> builds & done; wait";
  REQUIRE(std::system(command.c_str()) == 0);
  return read_file(scratch.path() / "builds");
}

}  // namespace

TEST_CASE("one kernel runs, and the number built goes to standard error", "[.process]") {
  const Discretization dg(periodic_box(1, 2), 1);
  CHECK(dg.evaluate(input("a") * 3, {{"a", 14}}).value() == 42);
  std::fputs(std::to_string(dg.statistics().kernel_builds).c_str(), stderr);
}

TEST_CASE("processes share a cold cache, a later one builds nothing, and a cut-off entry is rebuilt") {
  if (!has_opencl()) return;
  const ScratchFolder scratch;
  CHECK_THAT(builds_in_processes(scratch, 8), says("1") && !says("failed"));
  const std::vector<fs::path> files = entries(scratch.path() / "cache");
  REQUIRE(files.size() == 1);
  CHECK(builds_in_processes(scratch, 1) == "0");
  fs::resize_file(files[0], fs::file_size(files[0]) - 100);
  CHECK(builds_in_processes(scratch, 1) == "1");
  CHECK(builds_in_processes(scratch, 1) == "0");
}

TEST_CASE("two entries go to a cache that cannot be written", "[.unwritable]") {
  for (const char* key : {"first", "second"}) {
    const opencl::BinaryCache cache("/proc/self/exe/below a file");
    cache.insert(key, "binary");
    CHECK_FALSE(cache.find(key));
  }
}

TEST_CASE("a cache that cannot be written warns once, and says what to do") {
  const ScratchFolder scratch;
  const fs::path said = scratch.path() / "said";
  const std::string self = fs::read_symlink("/proc/self/exe").string();
  REQUIRE(std::system(("'" + self + "' '[.unwritable]' > /dev/null 2> '" + said.string() + "'").c_str()) ==
          0);
  const std::string text = read_file(said);
  CHECK_THAT(text, says("OPFLOW_CACHE_DIR"));
  CHECK(text.find("cannot be cached") == text.rfind("cannot be cached"));
}

TEST_CASE("the cache misses for another key and for any damage, and may be moved or switched off") {
  const ScratchFolder scratch;
  const std::string binary("bin\0ary", 7);
  opencl::BinaryCache(scratch.path() / "old").insert("key", binary);
  fs::rename(scratch.path() / "old", scratch.path() / "new");
  const opencl::BinaryCache cache(scratch.path() / "new");
  CHECK(cache.find("key") == binary);
  CHECK_FALSE(cache.find("kez"));

  const fs::path file = entries(scratch.path() / "new").at(0);
  const std::string whole = read_file(file);
  for (std::size_t i = 0; i < whole.size(); ++i) {
    replace_file(file, whole.substr(0, i));
    CHECK_FALSE(cache.find("key"));
    replace_file(file, std::string(whole).replace(i, 1, "~"));
    CHECK_FALSE(cache.find("key"));
  }

  for (const fs::path& useless : {fs::path(), file / "below a file"}) {
    opencl::BinaryCache(useless).insert("key", binary);
    CHECK_FALSE(opencl::BinaryCache(useless).find("key"));
  }
}

TEST_CASE("kernel text depends neither on the mesh nor on what was compiled before") {
  if (!has_opencl()) return;
  const std::string mapping = GENERATE("lanes", "tiles", "mma");
  const auto source = [&](int cells) {
    const Discretization dg(periodic_box(2, cells), 3, {.mapping = mapping});
    const Fields state{{"rho", noise(dg)}, {"m", noise(dg, Shape{2})}, {"energy", noise(dg)}};
    return bind(right_hand_side(euler(2)), dg).explain(state).source;
  };
  const std::string first = source(2);
  CHECK_FALSE(first.empty());
  const Operator moves_the_addresses = right_hand_side(euler(3));
  CHECK(source(9) == first);
}

TEST_CASE("another parameter or mesh builds no kernel") {
  if (!has_opencl()) return;
  const Operator op{{"slope", input("c") * grad(x())}};
  const auto builds = [&](int cells, double c) {
    const Discretization dg(box_mesh({.cells = {cells}}), 1);
    CHECK(distance(bind(op, dg)({{"c", c}}).at("slope").values(), std::vector(2 * cells, c)) < 1e-10);
    return dg.statistics().kernel_builds;
  };
  builds(3, 1);
  CHECK(builds(3, 2.5) == 0);
  CHECK(builds(500, 0) == 0);
}
