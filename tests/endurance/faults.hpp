// This program puts its own functions in front of those that allocate memory and build or launch kernels,
// so that any call of them can be made to fail.
#pragma once

#include <cstdint>

namespace opflow::test {

/// While it lives, calls of one kind fail once so many have succeeded. Of objects only one fails, or no
/// message could be made.
class Fault {
 public:
  enum class Kind : std::uint8_t { Object, HostArray, DeviceBuffer, Build, Launch };

  Fault(Kind kind, int successes);
  Fault(const Fault&) = delete;
  Fault& operator=(const Fault&) = delete;
  ~Fault();

  static bool has_struck();
};

/// Host arrays and device buffers that have been made and not yet freed.
std::int64_t live_arrays();
/// The same for all else that `new` has made.
std::int64_t live_objects();

}  // namespace opflow::test
