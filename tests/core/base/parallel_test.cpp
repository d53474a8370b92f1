#include <opflow/core/base/parallel.hpp>

#include <algorithm>

#include <opflow/core/base/error.hpp>

#include "support/catch.hpp"

using namespace opflow;

TEST_CASE("a parallel loop visits each index once") {
  const std::int64_t count = GENERATE(0, 1, 7, 100'000), grain = GENERATE(1, 64);
  std::vector<int> visits(count);
  parallel_ranges(count, grain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) ++visits[i];
  });
  CHECK(std::ranges::count(visits, 1) == count);
}

TEST_CASE("a parallel loop throws what its work throws") {
  const auto fail_once = [](std::int64_t i) {
    if (i == 777) throw RunError("777 failed");
  };
  CHECK_THROWS_WITH(parallel_for(1000, fail_once), says("777 failed"));
}
