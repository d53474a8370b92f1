#include <opflow/io/vtk/names.hpp>

#include <fmt/core.h>

#include <opflow/core/base/files.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSnapshotPrefix = "solution-", kPiecePrefix = "rank";

bool is_piece(std::string_view name) { return number_in_name(name, kPiecePrefix, ".vtu").has_value(); }
bool is_stem(std::string_view name) { return number_in_name(name, kSnapshotPrefix, "").has_value(); }
bool is_real_folder(const fs::path& path) { return fs::is_directory(fs::symlink_status(path)); }

}  // namespace

std::string snapshot_stem(std::int64_t number) { return fmt::format("{}{:05}", kSnapshotPrefix, number); }
std::string piece_name(int rank) { return fmt::format("{}{}.vtu", kPiecePrefix, rank); }

std::optional<std::uint32_t> snapshot_number(std::string_view name) {
  return number_in_name(name, kSnapshotPrefix, name.ends_with(".pvtu") ? ".pvtu" : ".vtu");
}

bool is_vtk_name(std::string_view name) { return name == kVtkList || snapshot_number(name); }

std::vector<fs::path> vtk_pieces(const fs::path& folder) {
  std::vector<fs::path> pieces;
  for (const fs::path& snapshot : files_in(folder, is_stem))
    if (is_real_folder(snapshot))
      for (const fs::path& piece : files_in(snapshot, is_piece)) pieces.push_back(piece);
  return pieces;
}

void remove_pieces(const fs::path& snapshot_folder) {
  if (!is_real_folder(snapshot_folder)) return;
  const auto is_ours = [](std::string_view name) {
    return is_piece(name) || is_piece(target_of_draft(name));
  };
  for (const fs::path& file : files_in(snapshot_folder, is_ours)) fs::remove(file);
  std::error_code has_others;
  fs::remove(snapshot_folder, has_others);
}

void remove_snapshots(const fs::path& folder) {
  const auto is_snapshot = [](std::string_view name) { return snapshot_number(name).has_value(); };
  for (const fs::path& file : files_in(folder, is_snapshot)) fs::remove(file);
  for (const fs::path& snapshot : files_in(folder, is_stem)) remove_pieces(snapshot);
}

}  // namespace opflow
