// The three ways to spread a kernel's elements and matrix products over a device.
#pragma once

#include <opflow/backends/opencl/memory_access.hpp>
#include <opflow/core/kernel/mapping_choice.hpp>

namespace opflow::opencl {

struct Mapping {
  Layout layout;
  CompileOptions options;
  std::function<GeneratedKernel(const KernelJob&)> generate;
};

/// For CPUs: a work-item has one element in each vector lane.
Mapping lanes_mapping(const DeviceTraits& device, DType precision);
/// For any GPU: a team shares each tile of operands through local memory.
Mapping tiles_mapping(const DeviceTraits& device);
/// For NVIDIA's float64 matrix instructions. Elsewhere they are emulated, slowly, so that it can be tested.
Mapping mma_mapping(const DeviceTraits& device);

Mapping choose_mapping(MappingChoice choice, const DeviceTraits& device, DType precision);

}  // namespace opflow::opencl
