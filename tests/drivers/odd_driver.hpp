// This program puts its own functions in front of the driver's, which then behaves as others may.
#pragma once

#include <atomic>

namespace opflow::test {

/// PoCL is asked for three devices. The first two devices of all pass for GPUs with these names.
inline constexpr const char* kOldGpu = "GPU with OpenCL 1.1";
inline constexpr const char* kFloat32Gpu = "GPU without float64";

/// While it is set, a write to a buffer takes its bytes at once, and reaches the buffer a while later.
extern std::atomic<bool> writes_late;

/// What the process has asked of the driver so far.
struct DriverCalls {
  int kernels;
  /// Reads, writes and maps.
  int transfers;
  /// Buffers and kernels.
  int objects_made;
};
DriverCalls driver_calls();

}  // namespace opflow::test
