#pragma once

#include <cstdint>

namespace opflow {

/// The bytes that this process can have at most: the computer's, or less under a ulimit or in a container.
std::int64_t host_memory();

}  // namespace opflow
