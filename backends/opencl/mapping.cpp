#include <opflow/backends/opencl/mapping.hpp>

namespace opflow::opencl {

Mapping choose_mapping(MappingChoice choice, const DeviceTraits& device, DType precision) {
  using enum MappingKind;
  const MappingKind kind = choice.value_or(!device.is_gpu ? Lanes : device.has_mma ? Mma : Tiles);
  if (kind == Lanes) return lanes_mapping(device, precision);
  return kind == Mma && precision == DType::Float64 ? mma_mapping(device) : tiles_mapping(device);
}

}  // namespace opflow::opencl
