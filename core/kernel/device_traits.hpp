#pragma once

#include <array>
#include <cstddef>

namespace opflow {

/// What generators of kernels need to know of a device.
struct DeviceTraits {
  /// Whether it wants many work-items that read neighbouring entries, and not a few with long loops.
  /// The host's interpreter does.
  bool is_gpu = false;
  /// Whether inline PTX with float64 matrix instructions works.
  bool has_mma = false;
  int vector_bytes = 16;
  int max_group_size = 1;
  std::size_t local_bytes = 0;
  std::array<int, 3> max_group_shape{1, 1, 1};
  int compute_units = 1;
  std::size_t constant_bytes = 0;
  /// Of one image; 0 if it has none.
  std::size_t image_entries = 0;
};

}  // namespace opflow
