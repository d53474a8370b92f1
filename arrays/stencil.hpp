#pragma once

#include <opflow/arrays/loop_kernel.hpp>

namespace opflow {

struct StencilOptions {
  /// The tiles are chosen for it.
  Device device = Device::preferred();
  /// "tiles" stages a group's points and their ghosts in local memory, and "lanes" gives each work-item long
  /// rows. Left empty, it is what OPFLOW_MAPPING says, or else the fastest for the device.
  std::string mapping = {};
  /// For "tiles": a group's points along each of the last axes, up to three. By default it fits the device.
  std::vector<int> tile = {};
};

/// Runs a loop kernel's statements at all points of a grid that lie at least `ghosts` from each of its ends:
///   stencil({"i", "j"}, 1, "v[i,j] = u[i-1,j] + u[i+1,j] + u[i,j-1] + u[i,j+1] - 4*u[i,j]")
/// An axis that is subscripted with i plus a number has the grid's extent n_i, ghosts included, unless its
/// array's extents are declared.
LoopKernel stencil(const std::vector<std::string>& indices, int ghosts, std::string_view statements,
                   const StencilOptions& options = {}, const Place& place = Here::current());

}  // namespace opflow
