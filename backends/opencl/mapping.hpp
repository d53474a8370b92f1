// The ways to spread a kernel's elements and matrix products over a device.
#pragma once

#include <opflow/backends/opencl/plan.hpp>

namespace opflow::opencl {

struct Mapping {
  Mapping(MappingChoice choice, const DeviceTraits& device, DType precision);

  GeneratedKernel generate(const KernelJob& job) const;

  DeviceTraits device;
  MappingKind kind;
  Layout layout;
  CompileOptions options;
};

/// For CPUs: a work-item has one element in each vector lane.
GeneratedKernel write_lanes(const KernelJob& job, const Layout& layout, const Plan& plan);
/// For any GPU: a team shares each tile of operands through local memory.
GeneratedKernel write_tiles(const KernelJob& job, const Layout& layout, const Plan& plan);
/// For NVIDIA's float64 matrix instructions. Elsewhere they are emulated, slowly, so that it can be tested.
GeneratedKernel write_mma(const KernelJob& job, const Layout& layout, const Plan& plan);
/// For quadrilaterals, hexahedra and prisms, in the layout of any of those. The job's kernel is the factored
/// one.
GeneratedKernel write_lines(const FactoredKernel& kernel, const KernelJob& job, const Layout& layout,
                            const Plan& plan);

}  // namespace opflow::opencl
