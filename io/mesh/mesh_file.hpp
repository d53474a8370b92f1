// The contents of files that hold meshes and views, which may be compressed.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace opflow {

/// Reads a file whole, and decompresses it. Refuses one that would fill the memory.
std::string read_mesh_file(const std::filesystem::path& path);

/// What gzip or xz data hold, or any other `contents` as they are. Refuses data that are damaged, or that
/// hold far more than a mesh of their size would.
std::string decompressed(std::string contents, const std::string& name);

/// Whether a file's name ends in one of these, in any case, and before any .gz or .xz.
bool has_ending(std::string name, std::initializer_list<std::string_view> endings);

}  // namespace opflow
