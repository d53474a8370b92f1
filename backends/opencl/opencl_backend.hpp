#pragma once

#include <opflow/core/kernel/mapping_choice.hpp>
#include <opflow/scheduler/backend.hpp>

namespace opflow::opencl {

struct DeviceEntry {
  std::string name;
  bool is_gpu;
  bool has_float64;
  std::int64_t memory;
  /// On the processor that the next has made.
  std::function<std::unique_ptr<Backend>(Processor&, const Space&, MappingChoice)> make_backend;
  std::function<std::unique_ptr<Processor>()> make_processor;
};

/// Empty where there is no OpenCL platform.
std::vector<DeviceEntry> list_devices();

}  // namespace opflow::opencl
