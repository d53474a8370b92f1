// This program puts its own functions in front of those that allocate arrays and build or launch kernels,
// so that any call of them can be made to fail.
#pragma once

#include <cstdint>

namespace opflow::test {

/// While it lives, calls of one kind fail once so many have succeeded.
class Fault {
 public:
  enum class Kind : std::uint8_t { HostArray, DeviceBuffer, Build, Launch };

  Fault(Kind kind, int successes);
  Fault(const Fault&) = delete;
  Fault& operator=(const Fault&) = delete;
  ~Fault();

  static bool has_struck();
};

/// Host arrays and device buffers that have been made and not yet freed.
std::int64_t live_arrays();

}  // namespace opflow::test
