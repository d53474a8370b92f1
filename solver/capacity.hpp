// Refusing a problem that is too large, before time and memory go into it.
#pragma once

#include <opflow/core/element/shape.hpp>
#include <opflow/core/expr/type.hpp>
#include <opflow/core/mesh/mesh.hpp>
#include <opflow/solver/device.hpp>

namespace opflow {

struct ProblemSize {
  /// A box may have more than any integer holds.
  double elements = 0;
  ElementShape shape;
  int order = 0;
  /// Of all fields together.
  std::int64_t components = 0;
  DType precision = DType::Float64;
};

/// Throws an InputError, with the sizes, if the device cannot hold the copies of the state that every solver
/// needs. Without a device, it throws if none can.
void require_room(const ProblemSize& problem, const std::optional<Device>& device = {});
/// The same for this rank's part of a mesh, whatever its shapes.
void require_room(const Mesh& mesh, int order, std::int64_t components, DType precision,
                  const Device& device);

}  // namespace opflow
