#include <opflow/io/vtk/names.hpp>

#include <fmt/format.h>

#include <opflow/core/base/files.hpp>

namespace opflow {
namespace {

constexpr std::string_view kFramePrefix = "solution-", kPiecePrefix = "rank";

}  // namespace

std::string frame_stem(std::int64_t number) { return fmt::format("{}{:05}", kFramePrefix, number); }
std::string piece_name(int rank) { return fmt::format("{}{}.vtu", kPiecePrefix, rank); }

std::optional<std::uint32_t> frame_number(std::string_view name) {
  const std::string suffix = name.ends_with(".pvtu") ? ".pvtu" : name.ends_with(".vtu") ? ".vtu" : "";
  const auto number = number_in_name(name, kFramePrefix, suffix);
  return number && name == frame_stem(*number) + suffix ? number : std::nullopt;
}

bool is_piece_name(std::string_view name) {
  const auto rank = number_in_name(name, kPiecePrefix, ".vtu");
  return rank && name == piece_name(static_cast<int>(*rank));
}

}  // namespace opflow
