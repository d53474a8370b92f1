#pragma once

#include <cstdlib>

namespace opflow::test {

/// How many seeds a property test tries. OPFLOW_TEST_EFFORT=10 makes that ten times as many.
inline int seeds(int usual) {
  const char* effort = std::getenv("OPFLOW_TEST_EFFORT");
  return effort && std::atoi(effort) > 1 ? usual * std::atoi(effort) : usual;
}

}  // namespace opflow::test
