#include <opflow/solver/capacity.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/memory.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/mesh/blocks.hpp>

namespace opflow {
namespace {

void require_room_for(double elements, int order, double unknowns, DType precision,
                      const std::optional<Device>& device) {
  constexpr int kCopies = 3;  // a step's start, a stage and the next
  const double bytes = kCopies * unknowns * size_of(precision);
  if (!device && bytes <= static_cast<double>(host_memory())) return;  // without loading any driver

  const Device largest = device ? *device : std::ranges::max(Device::all(), {}, &Device::memory);
  const auto memory = static_cast<double>(largest.memory());
  if (bytes <= memory) return;
  throw InputError(
      "",
      fmt::format("{:.3g} elements of order {} have {:.3g} unknowns and need at least {}, but {} '{}' has {}",
                  elements, order, unknowns, size_text(bytes),
                  device ? "the device" : "even the largest device", largest.name(), size_text(memory)),
      "use a coarser mesh, a lower order or float32");
}

}  // namespace

void require_room(const ProblemSize& problem, const std::optional<Device>& device) {
  const double nodes = problem.elements * problem.shape.nodes(problem.order);
  require_room_for(problem.elements, problem.order, nodes * static_cast<double>(problem.components),
                   problem.precision, device);
}

void require_room(const Mesh& mesh, int order, std::int64_t components, DType precision,
                  const Device& device) {
  const auto nodes = static_cast<double>(count_nodes(mesh, order));
  require_room_for(static_cast<double>(mesh.element_count()), order, nodes * static_cast<double>(components),
                   precision, device);
}

}  // namespace opflow
