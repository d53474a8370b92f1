// The names in a series: solution.pvd lists solution-00000.vtu and so on. A frame from several ranks is
// solution-00000.pvtu, with its pieces in solution-00000/rank0.vtu and so on.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace opflow {

inline constexpr std::string_view kVtkList = "solution.pvd";

/// Without an extension: the name of the pieces' folder.
std::string frame_stem(std::int64_t number);
std::string piece_name(int rank);

/// Nothing unless `name` is that of a frame's .vtu file, .pvtu file or folder.
std::optional<std::uint32_t> frame_number(std::string_view name);
bool is_piece_name(std::string_view name);

}  // namespace opflow
