#pragma once

#include <opflow/scheduler/backend.hpp>

namespace opflow::opencl {

struct DeviceEntry {
  std::string name;
  bool is_gpu;
  std::int64_t memory;
  /// An empty mapping is the fastest for the device.
  std::function<std::unique_ptr<Backend>(const Space&, const std::string& mapping)> make_backend;
  std::function<std::unique_ptr<Processor>()> make_processor;
};

/// Empty where there is no OpenCL platform.
std::vector<DeviceEntry> list_devices();

}  // namespace opflow::opencl
