#include <opflow/backends/opencl/mapping.hpp>

#include <cstdlib>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow::opencl {

Mapping choose_mapping(const std::string& name, const DeviceTraits& device, DType precision) {
  const char* requested = std::getenv("OPFLOW_MAPPING");
  std::string choice = name.empty() && requested ? requested : name;
  if (choice.empty()) choice = !device.is_gpu ? "lanes" : device.has_mma ? "mma" : "tiles";

  if (choice == "lanes") return lanes_mapping(device, precision);
  if (choice == "mma" && precision == DType::Float64) return mma_mapping(device);
  if (choice == "mma" || choice == "tiles") return tiles_mapping(device);
  throw InputError(complaint(name.empty() ? "OPFLOW_MAPPING" : "Discretization",
                             "there is no mapping '" + choice + "'",
                             suggest(choice, {"lanes", "tiles", "mma"})));
}

}  // namespace opflow::opencl
