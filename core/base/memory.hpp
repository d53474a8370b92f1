// How much memory the process may have.
#pragma once

#include <cstdint>
#include <filesystem>

namespace opflow {

/// The bytes that this process can have at most: the computer's, or less under a ulimit or in a container.
std::int64_t host_memory();

/// Containers and batch systems limit the memory of the process's control group, or of one above it. This is
/// the least such limit in bytes, or else the largest number. `root` holds the folders proc and sys.
std::uint64_t control_group_memory(const std::filesystem::path& root = "/");

}  // namespace opflow
