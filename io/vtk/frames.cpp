#include <opflow/io/vtk/frames.hpp>

#include <algorithm>
#include <map>
#include <ranges>

#include <fmt/format.h>

#include <opflow/core/base/earlier_files.hpp>
#include <opflow/core/base/files.hpp>
#include <opflow/io/vtk/list.hpp>
#include <opflow/io/vtk/vtu.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFramePrefix = "solution-", kPiecePrefix = "rank", kSurfacePrefix = "surface-";

bool is_piece_name(std::string_view name) {
  const auto rank = number_in_name(name, kPiecePrefix, ".vtu");
  return rank && name == piece_name(static_cast<int>(*rank));
}

bool is_real_folder(const fs::path& path) { return fs::is_directory(fs::symlink_status(path)); }

bool starts_as_ours(const fs::path& file) {
  const std::string start = file.extension() == ".pvtu" ? pvtu_start() : vtu_start();
  return first_bytes(file, start.size()) == start;
}

/// With the drafts of pieces.
std::vector<fs::path> own_pieces(const fs::path& frame_folder) {
  std::vector<fs::path> pieces = files_in(frame_folder, is_piece_name);
  std::erase_if(pieces, std::not_fn(starts_as_ours));
  const auto is_draft = [](std::string_view name) { return is_piece_name(target_of_draft(name)); };
  std::ranges::copy(files_in(frame_folder, is_draft), std::back_inserter(pieces));
  return pieces;
}

void remove_if_empty(const fs::path& folder) {
  std::error_code has_others;
  fs::remove(folder, has_others);
}

}  // namespace

std::string frame_stem(std::int64_t number) { return fmt::format("{}{:05}", kFramePrefix, number); }
std::string piece_name(int rank) { return fmt::format("{}{}.vtu", kPiecePrefix, rank); }

std::string surface_folder(const std::string& boundary) {
  std::string name(kSurfacePrefix);
  for (const char c : boundary)
    name += c == '/' || c == '%' || static_cast<unsigned char>(c) < ' ' ? fmt::format("%{:02X}", int{c})
                                                                        : std::string(1, c);
  return name;
}

std::optional<std::uint32_t> frame_number(std::string_view name) {
  const std::string suffix = name.ends_with(".pvtu") ? ".pvtu" : name.ends_with(".vtu") ? ".vtu" : "";
  const auto number = number_in_name(name, kFramePrefix, suffix);
  return number && name == frame_stem(*number) + suffix ? number : std::nullopt;
}

OwnFrames::OwnFrames(const fs::path& folder) {
  std::int64_t last_listed = -1;
  for (const VtkEntry& entry : own_vtk_list(folder).value_or(std::vector<VtkEntry>()))
    last_listed = std::max<std::int64_t>(last_listed, *frame_number(entry.file));
  std::multimap<std::int64_t, fs::path> named;
  for (const fs::path& path :
       files_in(folder, [](std::string_view name) { return frame_number(name).has_value(); }))
    named.emplace(*frame_number(path.filename().string()), path);

  // Frames that a restart or a kill has left off the list follow it without a gap.
  for (std::int64_t reached = last_listed; const auto& [number, path] : named) {
    if (number > reached + 1) break;
    reached = std::max(reached, number);
    if (!path.has_extension() && is_real_folder(path)) {
      const std::vector<fs::path> pieces = own_pieces(path);
      files_.insert(files_.end(), pieces.begin(), pieces.end());
      if (!pieces.empty()) folders_.push_back(path);
    } else if (starts_as_ours(path) ||
               (number <= last_listed && fs::is_regular_file(path) && fs::is_empty(path))) {
      files_.push_back(path);
      next_number_ = number + 1;
    }
  }
}

OwnFrames OwnFrames::with_surfaces(const fs::path& folder) {
  OwnFrames all(folder);
  std::vector<fs::path> files;
  for (const fs::path& surface :
       files_in(folder, [](std::string_view name) { return name.starts_with(kSurfacePrefix); })) {
    if (!is_real_folder(surface)) continue;
    const OwnFrames frames(surface);
    files.insert(files.end(), frames.files_.begin(), frames.files_.end());
    if (own_vtk_list(surface)) files.push_back(surface / kVtkList);
    all.folders_.insert(all.folders_.end(), frames.folders_.begin(), frames.folders_.end());
    if (!frames.files_.empty()) all.folders_.push_back(surface);
  }
  all.files_.insert(all.files_.begin(), files.begin(), files.end());
  return all;
}

void OwnFrames::remove() const {
  // Newest first, so that a removal that is cut short leaves no gap.
  for (const fs::path& file : files_ | std::views::reverse) fs::remove(file);
  for (const fs::path& folder : folders_) remove_if_empty(folder);
}

bool claim_frame_number(const fs::path& folder, std::int64_t number, bool for_pieces) {
  const fs::path stem = folder / frame_stem(number);
  for (const char* suffix : {".vtu", ".pvtu"})
    if (const auto found = fs::symlink_status(stem.string() + suffix);
        fs::exists(found) && !fs::is_directory(found))
      return false;
  if (!is_real_folder(stem)) return !for_pieces || !fs::exists(fs::symlink_status(stem));
  const std::vector<fs::path> pieces = own_pieces(stem);
  for (const fs::path& piece : pieces) fs::remove(piece);
  if (!files_in(stem, is_piece_name).empty()) return false;
  if (!pieces.empty()) remove_if_empty(stem);
  return true;
}

}  // namespace opflow
