#pragma once

#include <opflow/arrays/loop_kernel.hpp>

OPFLOW_BEGIN_API

struct StencilOptions {
  /// The device that the tiles are chosen for.
  Device device = Device::preferred();
  /// "lanes" or "tiles". The first gives each work-item long rows, and the second stages a work-group's
  /// points in local memory. The default is OPFLOW_MAPPING, or else the fastest for the device.
  std::string mapping = {};
  /// A tile's extents along the last axes. There may be up to three. The default fits the device.
  std::vector<int> tile = {};
};

/// Runs the statements at each point of a grid that is at least `ghosts` from its ends. For example:
///   stencil({"i", "j"}, 1, "v[i,j] = u[i-1,j] + u[i+1,j] + u[i,j-1] + u[i,j+1] - 4*u[i,j]")
/// An axis that is subscripted with i plus a number has the grid's extent n_i, ghosts included, unless its
/// array's extents are declared.
LoopKernel stencil(const std::vector<std::string>& indices, int ghosts, std::string_view statements,
                   const StencilOptions& options = {}, const Place& place = Here::current());

OPFLOW_END_API
