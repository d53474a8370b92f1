// The files of a series: solution.pvd lists solution-00000.vtu and so on. A frame from several ranks is
// solution-00000.pvtu, with its pieces in solution-00000/rank0.vtu and so on.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opflow {

inline constexpr std::string_view kVtkList = "solution.pvd";

/// Without an extension: the name of the pieces' folder.
std::string frame_stem(std::int64_t number);
std::string piece_name(int rank);
/// Within the folder of a case, that of the series on a boundary.
std::string surface_folder(const std::string& boundary);

/// Nothing unless `name` is that of a frame's .vtu file, .pvtu file or folder.
std::optional<std::uint32_t> frame_number(std::string_view name);

/// The frames in a folder that opflow wrote there. A name alone proves nothing: a file must also start as
/// ours do, and its number must be one that the series has reached. Members throw a filesystem_error.
class OwnFrames {
 public:
  explicit OwnFrames(const std::filesystem::path& folder);
  /// For the folder of a case. Its files include the series of its surfaces, with their lists.
  static OwnFrames with_surfaces(const std::filesystem::path& folder);

  /// With their pieces.
  const std::vector<std::filesystem::path>& files() const { return files_; }
  /// The first after those of whole frames.
  std::int64_t next_number() const { return next_number_; }
  /// Also removes each frame's folder, unless other files remain in it.
  void remove() const;

 private:
  std::vector<std::filesystem::path> files_, folders_;
  std::int64_t next_number_ = 0;
};

/// Whether a frame can take this number without replacing a file. It first removes the pieces that a killed
/// run has left under it.
bool claim_frame_number(const std::filesystem::path& folder, std::int64_t number, bool for_pieces);

}  // namespace opflow
