#include <opflow/solver/mapping_choice.hpp>

#include <cstdlib>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {

bool wants_tiles(const DeviceTraits& device, const std::string& mapping) {
  const char* requested = std::getenv("OPFLOW_MAPPING");
  const std::string choice = mapping.empty() && requested ? requested : mapping;
  if (choice.empty()) return device.is_gpu;
  if (choice == "lanes" || choice == "tiles" || choice == "mma") return choice != "lanes";
  throw InputError(complaint(mapping.empty() ? "OPFLOW_MAPPING" : "mapping",
                             "there is no mapping '" + choice + "'", suggest(choice, {"lanes", "tiles"})));
}

}  // namespace opflow
