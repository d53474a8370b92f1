#include <opflow/io/vtk/list.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/earlier_files.hpp>
#include <opflow/core/base/files.hpp>
#include <opflow/core/base/parse_number.hpp>
#include <opflow/io/vtk/frames.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kListStart =
    "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n<Collection>\n";

std::string_view attribute(std::string_view tag, std::string_view name) {
  const std::size_t found = tag.find(fmt::format(" {}=\"", name));
  if (found == std::string_view::npos) return {};
  tag.remove_prefix(found + name.size() + 3);
  return tag.substr(0, tag.find('"'));
}

std::optional<std::vector<VtkEntry>> parse_list(std::string_view text) {
  if (text.find("</Collection>") == text.npos) return std::nullopt;
  std::vector<VtkEntry> entries;
  for (auto at = text.find("<DataSet"); at != text.npos; at = text.find("<DataSet", at + 1)) {
    const std::string_view tag = text.substr(at, text.find('>', at) - at), file = attribute(tag, "file");
    const auto shown = parse_number<double>(attribute(tag, "timestep"));
    if (!shown || !frame_number(file)) return std::nullopt;
    entries.push_back({parse_number<double>(attribute(tag, "time")).value_or(*shown), std::string(file)});
  }
  return entries;
}

/// A viewer draws the frames of one timestep on top of each other. So those of one time are shown a hair
/// apart, or counted if the series has no other time, as one of steady states.
std::string list_text(const std::vector<VtkEntry>& entries) {
  const double span = entries.empty() ? 0 : entries.back().time - entries.front().time;
  const double spacing = span > 0 ? 1e-12 * span : 1;
  std::string text(kListStart);
  double shown = -HUGE_VAL;
  for (const auto& [time, file] : entries) {
    shown = time > shown ? time : std::max(shown + spacing, std::nextafter(shown, HUGE_VAL));
    text += fmt::format("<DataSet timestep=\"{}\" file=\"{}\"{}/>\n", shown, file,
                        shown == time ? "" : fmt::format(" time=\"{}\"", time));
  }
  return text + "</Collection>\n</VTKFile>\n";
}

}  // namespace

std::vector<VtkEntry> read_vtk_list(const fs::path& folder) {
  const fs::path path = folder / kVtkList;
  if (!fs::exists(path)) return {};
  auto entries = parse_list(read_file(path));
  if (!entries)
    throw InputError(path.string(), "the list is damaged, or opflow did not write it",
                     "move it away, and a new one starts with this run");
  std::erase_if(*entries, [&](const VtkEntry& entry) { return !fs::exists(folder / entry.file); });
  return std::move(*entries);
}

void write_vtk_list(const fs::path& folder, const std::vector<VtkEntry>& entries) {
  replace_file(folder / kVtkList, list_text(entries));
}

std::optional<std::vector<VtkEntry>> own_vtk_list(const fs::path& folder) {
  if (first_bytes(folder / kVtkList, kListStart.size()) != kListStart) return std::nullopt;
  const std::string text = read_file(folder / kVtkList);
  auto entries = parse_list(text);
  return entries && list_text(*entries) == text ? entries : std::nullopt;
}

}  // namespace opflow
