#include <opflow/solver/capacity.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/memory.hpp>
#include <opflow/core/expr/dtype.hpp>

namespace opflow {

void require_room(const ProblemSize& problem, const std::optional<Device>& device) {
  constexpr int kCopies = 3;  // a step's start, a stage and the next
  const double unknowns =
      problem.elements * problem.shape.nodes(problem.order) * static_cast<double>(problem.components);
  const double bytes = kCopies * unknowns * size_of(problem.precision);
  if (!device && bytes <= static_cast<double>(host_memory())) return;  // without loading any driver

  const Device largest = device ? *device : std::ranges::max(Device::all(), {}, &Device::memory);
  const auto memory = static_cast<double>(largest.memory());
  if (bytes <= memory) return;
  throw InputError(
      "",
      fmt::format("{:.3g} elements of order {} have {:.3g} unknowns and need at least {}, but {} '{}' has {}",
                  problem.elements, problem.order, unknowns, size_text(bytes),
                  device ? "the device" : "even the largest device", largest.name(), size_text(memory)),
      "use a coarser mesh, a lower order or float32");
}

}  // namespace opflow
