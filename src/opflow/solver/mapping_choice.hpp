#pragma once

#include <string>

#include <opflow/core/kernel/device_traits.hpp>

namespace opflow {

/// For kernels without a mesh: whether to write them for teams with local memory, and not for vector lanes.
/// `mapping` decides, or else OPFLOW_MAPPING, or else the device. Throws an InputError for an unknown name.
bool wants_tiles(const DeviceTraits& device, const std::string& mapping = {});

}  // namespace opflow
