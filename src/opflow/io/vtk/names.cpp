#include <opflow/io/vtk/names.hpp>

#include <fmt/core.h>

#include <opflow/core/base/files.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFramePrefix = "solution-", kPiecePrefix = "rank";

bool is_piece(std::string_view name) { return number_in_name(name, kPiecePrefix, ".vtu").has_value(); }
bool is_stem(std::string_view name) { return number_in_name(name, kFramePrefix, "").has_value(); }
bool is_real_folder(const fs::path& path) { return fs::is_directory(fs::symlink_status(path)); }

}  // namespace

std::string frame_stem(std::int64_t number) { return fmt::format("{}{:05}", kFramePrefix, number); }
std::string piece_name(int rank) { return fmt::format("{}{}.vtu", kPiecePrefix, rank); }

std::optional<std::uint32_t> frame_number(std::string_view name) {
  return number_in_name(name, kFramePrefix, name.ends_with(".pvtu") ? ".pvtu" : ".vtu");
}

bool is_vtk_name(std::string_view name) { return name == kVtkList || frame_number(name); }

std::vector<fs::path> vtk_pieces(const fs::path& folder) {
  std::vector<fs::path> pieces;
  for (const fs::path& frame : files_in(folder, is_stem))
    if (is_real_folder(frame))
      for (const fs::path& piece : files_in(frame, is_piece)) pieces.push_back(piece);
  return pieces;
}

void remove_pieces(const fs::path& frame_folder) {
  if (!is_real_folder(frame_folder)) return;
  const auto is_ours = [](std::string_view name) {
    return is_piece(name) || is_piece(target_of_draft(name));
  };
  for (const fs::path& file : files_in(frame_folder, is_ours)) fs::remove(file);
  std::error_code has_others;
  fs::remove(frame_folder, has_others);
}

void remove_frames(const fs::path& folder) {
  const auto is_frame = [](std::string_view name) { return frame_number(name).has_value(); };
  for (const fs::path& file : files_in(folder, is_frame)) fs::remove(file);
  for (const fs::path& frame : files_in(folder, is_stem)) remove_pieces(frame);
}

}  // namespace opflow
