// Files that a run finds where it wants to write.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace opflow {

/// Up to `count` bytes, which tell what wrote the file. Empty unless it is a plain file that can be read.
std::string first_bytes(const std::filesystem::path& file, std::size_t count);

/// Makes STEM-1 in `folder`, or the first such name that is free. Throws a filesystem_error.
std::filesystem::path create_numbered(const std::filesystem::path& folder, std::string_view stem);

/// Files in one folder or below it.
struct Superseded {
  /// Those that the run goes on writing to.
  std::vector<std::filesystem::path> copied = {};
  /// Those that stay too, but are never changed in place, so that a hard link is as good as a copy.
  std::vector<std::filesystem::path> linked = {};
  /// In this order.
  std::vector<std::filesystem::path> moved = {};
};

/// Puts `files`, if there are any, in a new superseded-N within `folder`, and warns that `what` is now there.
/// Throws a RunError if that fails.
void set_aside(const std::filesystem::path& folder, const Superseded& files, std::string_view what);

}  // namespace opflow
