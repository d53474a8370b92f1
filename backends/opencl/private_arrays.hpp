// A CPU's driver puts private arrays on its threads' stacks, and does not check that they fit. Large ones
// therefore go to a buffer. It has room for a few groups only, so the groups are launched in waves.
#pragma once

#include <opflow/core/kernel/code.hpp>

namespace opflow::opencl {

/// Of one work-item's private arrays.
std::size_t private_bytes(const code::Procedure& procedure);

/// The buffer, the wave's first group, and the numbers of groups along axes 0 and 1.
constexpr std::size_t kWaveParameters = 4;

/// Appends those parameters. A wave has its groups along axis 0, and counts through the original ones with
/// that axis fastest. The buffer needs private_bytes() for each of its work-items.
void move_private_arrays_to_buffer(code::Procedure& procedure);

}  // namespace opflow::opencl
