#include <opflow/core/kernel/mapping_choice.hpp>

#include <cstdlib>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {

MappingChoice requested_mapping(const std::string& name) {
  const char* variable = std::getenv("OPFLOW_MAPPING");
  const std::string choice = name.empty() && variable ? variable : name;
  if (choice.empty()) return std::nullopt;
  if (choice == "lanes") return MappingKind::Lanes;
  if (choice == "tiles") return MappingKind::Tiles;
  if (choice == "mma") return MappingKind::Mma;
  throw InputError(name.empty() ? "OPFLOW_MAPPING" : "mapping", "there is no mapping '" + choice + "'",
                   suggest(choice, {"lanes", "tiles", "mma"}));
}

bool wants_tiles(const DeviceTraits& device, const std::string& mapping) {
  const MappingChoice choice = requested_mapping(mapping);
  return choice ? choice != MappingKind::Lanes : device.is_gpu;
}

}  // namespace opflow
