#pragma once

#include <cstdlib>
#include <memory>

namespace opflow::test {

/// Kernels take these choices for as long as the result lives.
[[nodiscard]] inline std::shared_ptr<void> with_plan(const char* choices) {
  setenv("OPFLOW_PLAN", choices, 1);
  return {nullptr, [](void*) { unsetenv("OPFLOW_PLAN"); }};
}

}  // namespace opflow::test
