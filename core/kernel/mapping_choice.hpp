// Which way of spreading work over a device the user asks for.
#pragma once

#include <optional>
#include <string>

#include <opflow/core/kernel/device_traits.hpp>

namespace opflow {

enum class MappingKind { Lanes, Tiles, Mma };

/// Empty for the fastest that the device has.
using MappingChoice = std::optional<MappingKind>;

/// The one called `name`, or else the one in OPFLOW_MAPPING. Throws an InputError for an unknown name.
MappingChoice requested_mapping(const std::string& name);

/// For kernels without a mesh: whether to write them for teams with local memory, and not for vector lanes.
bool wants_tiles(const DeviceTraits& device, const std::string& mapping = {});

}  // namespace opflow
