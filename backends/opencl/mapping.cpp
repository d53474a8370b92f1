#include <opflow/backends/opencl/mapping.hpp>

#include <algorithm>

#include <opflow/backends/opencl/own_side.hpp>
#include <opflow/backends/opencl/partners.hpp>

namespace opflow::opencl {

Mapping::Mapping(MappingChoice choice, const DeviceTraits& device, DType precision) : device(device) {
  using enum MappingKind;
  kind = choice.value_or(!device.is_gpu ? Lanes : device.has_mma ? Mma : Tiles);
  if (kind == Lanes) {
    layout.lanes = std::clamp(device.vector_bytes / size_of(precision), 2, 16);
    return;
  }
  layout = {.node_multiple = kSmallestTeam, .streams = kind == Mma && device.has_mma};
  options.spare_accumulators = false;
}

GeneratedKernel Mapping::generate(const KernelJob& job) const {
  if (std::optional<FactoredKernel> factored = factor_products(job)) {
    if (job.element.shape.is_tensor()) factored->kernel = reuse_node_values(std::move(factored->kernel));
    const KernelJob by_lines = job.with(factored->kernel);
    if (const std::optional<Plan> plan = plan_lines(kind, *factored, by_lines, device))
      return write_lines(*factored, by_lines, {layout.lanes, layout.node_multiple, plan->streams}, *plan);
  }
  if (has_partners(job.kernel)) return generate(job.with(with_partners_as_products(job.kernel)));
  const Plan plan = plan_kernel(kind, job, device);
  if (plan.mapping == MappingKind::Lanes)
    return write_lanes(job, {layout.lanes, layout.node_multiple, plan.streams}, plan);
  if (plan.mapping == MappingKind::Mma) return write_mma(job, layout, plan);
  return write_tiles(job, {.node_multiple = layout.node_multiple}, plan);
}

}  // namespace opflow::opencl
