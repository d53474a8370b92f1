#pragma once

#include <cstdint>
#include <string>

namespace opflow {

/// The bytes that this process can have at most: the computer's, or less under a ulimit or in a container.
std::int64_t host_memory();

/// "1.25 GB"
std::string size_text(double bytes);

}  // namespace opflow
