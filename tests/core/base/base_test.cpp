#include <cstdlib>
#include <thread>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/files.hpp>
#include <opflow/core/base/logging.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

using namespace opflow;

TEST_CASE("a complaint leaves out its empty parts") {
  CHECK(complaint("a.cpp:1", "wrong", "fix it") == "a.cpp:1: wrong\n  hint: fix it");
  CHECK(complaint("a.cpp:1", "wrong") == "a.cpp:1: wrong");
  CHECK(complaint("", "wrong", "fix it") == "wrong\n  hint: fix it");
}

TEST_CASE("a suggestion names the nearest choice only if it is near") {
  const std::vector<std::string> names{"inlet", "outlet", "wall"};
  for (const char* slip : {"inlte", "Inlet", "inet", "inlett"})
    CHECK_THAT(suggest(slip, names), says("did you mean 'inlet'?"));
  CHECK(suggest("farfield", names) == "the choices are 'inlet', 'outlet', 'wall'");
  CHECK_THAT(suggest("inlet", {}), says("none"));
}

TEST_CASE("a single letter is near only to its other case, and a longer name to what it abbreviates") {
  const std::vector<std::string> names{"D", "dt", "ρ", "directory", "direction of flow"};
  for (const char* unrelated : {"e", "t", "σ", "", "ir"}) CHECK_THAT(suggest(unrelated, names), !says("?"));
  CHECK_THAT(suggest("d", names), says("did you mean 'D'?"));
  CHECK_THAT(suggest("dire", names), says("did you mean 'directory'?"));
}

// No other test of this program logs, so this one makes the logger.
TEST_CASE("an unknown level in OPFLOW_LOG is named, and silences nothing") {
  setenv("OPFLOW_LOG", "DEBUG", 1);
  const std::vector<Warning> warnings = WarningInbox().take();
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0].message, says("OPFLOW_LOG") && says("did you mean 'debug'?"));
}

TEST_CASE("of very many choices only the closest are listed") {
  std::vector<std::string> names(1000);
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = "patch" + std::to_string(i);
  names.emplace_back("far");
  const std::string hint = suggest("farfield", names);
  CHECK_THAT(hint, says("the closest of the 1001 choices are 'far', "));
  CHECK(hint.size() < 200);
  CHECK(suggest("ptach77", names) == "did you mean 'patch77'?");
}

TEST_CASE("a broken invariant is an internal error with its place") {
  CHECK_NOTHROW(ensure(true, "all is well"));
  CHECK_THROWS_AS(ensure(false, "all is well"), InternalError);
  CHECK_THROWS_WITH(ensure(false, "all is well"), says("base_test.cpp") && says("all is well"));
  CHECK_THROWS_AS(unreachable(), InternalError);
}

TEST_CASE("files keep their bytes, and replacing one leaves nothing else behind") {
  const test::ScratchFolder folder;
  const auto path = folder.write("données 1", "old");
  const std::string contents = std::string(200'000, '\0') + "\r\n";
  replace_file(path, contents);
  CHECK(read_file(path) == contents);
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("a reader never sees half of a replaced file") {
  const test::ScratchFolder folder;
  const std::string first(100'000, 'a'), second(150'000, 'b');
  const auto path = folder.write("file", first);
  const std::jthread writer([&] {
    for (int i = 0; i < 50; ++i) replace_file(path, i % 2 ? first : second);
  });
  for (int i = 0; i < 50; ++i) {
    const std::string seen = read_file(path);
    const bool whole = seen == first || seen == second;
    CHECK(whole);
  }
}

TEST_CASE("a file that cannot be read or written is named") {
  const test::ScratchFolder folder;
  const auto path = folder.path() / "absent" / "file";
  CHECK_THROWS_AS(read_file(path), InputError);
  CHECK_THROWS_AS(read_file(folder.path()), InputError);
  CHECK_THROWS_WITH(read_file(path), says(path.string()));
  CHECK_THROWS_AS(replace_file(path, "text"), RunError);
  CHECK_THROWS_WITH(replace_file(path, "text"), says(path.string()));
}
