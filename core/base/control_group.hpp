#pragma once

#include <cstdint>
#include <filesystem>

namespace opflow {

/// Containers and batch systems limit the memory of the process's control group, or of one above it. This is
/// the least such limit in bytes, or else the largest number. `root` holds the folders proc and sys.
std::uint64_t control_group_memory(const std::filesystem::path& root = "/");

}  // namespace opflow
