// The .pvd file that lists the frames of a series.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace opflow {

struct VtkEntry {
  double time;
  std::string file;
};

/// The entries of a folder's list whose files are there; none if it has no list. Throws an InputError if the
/// list is damaged, or names other files than frames.
std::vector<VtkEntry> read_vtk_list(const std::filesystem::path& folder);
/// The times of `entries` do not decrease.
void write_vtk_list(const std::filesystem::path& folder, const std::vector<VtkEntry>& entries);

/// All entries of a folder's list, if that is to the byte what write_vtk_list() makes of them.
std::optional<std::vector<VtkEntry>> own_vtk_list(const std::filesystem::path& folder);

}  // namespace opflow
