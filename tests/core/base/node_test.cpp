#include <opflow/core/base/node.hpp>

#include "support/catch.hpp"

using namespace opflow;

TEST_CASE("processes divide the cores that they share, and keep those that they have alone") {
  const std::vector<int> socket{0, 1, 2, 3, 4, 5}, other{6, 7, 8, 9};
  const std::vector<std::vector<int>> cores{socket, other, socket, socket};
  CHECK(thread_share(cores, 0) == 2);
  CHECK(thread_share(cores, 1) == 4);
  CHECK(thread_share({other, other, other}, 0) == 1);
  CHECK(thread_share({{0}, {0}, {0}}, 2) == 1);
}
