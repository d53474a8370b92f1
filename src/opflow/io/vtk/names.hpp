// The names in a series: solution.pvd lists solution-00000.vtu and so on. A frame from several ranks is
// solution-00000.pvtu, with its pieces in solution-00000/rank0.vtu and so on.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

namespace opflow {

inline constexpr std::string_view kVtkList = "solution.pvd";

/// Without an extension: the name of the pieces' folder.
std::string frame_stem(std::int64_t number);
std::string piece_name(int rank);
/// Nothing unless `name` is that of a frame's .vtu or .pvtu file.
std::optional<std::uint32_t> frame_number(std::string_view name);
/// Whether it is the list's or a frame's.
bool is_vtk_name(std::string_view name);

// These throw a filesystem_error.

/// The pieces of all frames in a series' folder.
std::vector<std::filesystem::path> vtk_pieces(const std::filesystem::path& folder);
/// Empties one frame's folder, if there is one, and removes it unless other files remain.
void remove_pieces(const std::filesystem::path& frame_folder);
/// All of a series but its list.
void remove_frames(const std::filesystem::path& folder);

}  // namespace opflow
