#include <opflow/io/vtk/series.hpp>

#include <algorithm>
#include <charconv>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/files.hpp>
#include <opflow/core/base/root.hpp>
#include <opflow/io/vtk/names.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;
using Earlier = VtkOptions::Earlier;

std::optional<double> as_number(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::string_view attribute(std::string_view tag, std::string_view name) {
  const std::size_t found = tag.find(fmt::format(" {}=\"", name));
  if (found == std::string_view::npos) return {};
  tag.remove_prefix(found + name.size() + 3);
  return tag.substr(0, tag.find('"'));
}

[[noreturn]] void refuse_folder(const fs::filesystem_error& error) {
  throw RunError(complaint(error.path1().string(), "cannot write to the folder: " + error.code().message(),
                           "check the path and its permissions"));
}

}  // namespace

VtkSeries::VtkSeries(fs::path folder, Earlier earlier) try
    : folder_(folder.empty() ? "." : std::move(folder)) {
  fs::create_directories(folder_);
  const std::vector<fs::path> found = files_in(folder_, is_vtk_name);
  if (earlier == Earlier::Refuse && !found.empty())
    throw InputError(complaint(
        folder_.string(),
        fmt::format("the folder holds an earlier run's output ({})", found.front().filename().string()),
        "choose another folder, or set VtkOptions::earlier to Replace or Continue"));
  replaces_ = earlier == Earlier::Replace;
  if (earlier != Earlier::Continue) return;
  continues_ = true;
  for (const fs::path& file : found) {
    if (const auto number = frame_number(file.filename().string()))
      next_number_ = std::max(next_number_, std::int64_t{*number} + 1);
    else
      read_list();
  }
} catch (const fs::filesystem_error& error) {
  refuse_folder(error);
}

void VtkSeries::add(double time, const VtkFrame& frame) {
  const Communicator& ranks = frame.ranks;
  const bool in_pieces = ranks.size() > 1;
  const std::string stem = from_root(ranks, [&] { return make_room(time, in_pieces); });
  if (stem.empty()) return;
  const std::string name = stem + (in_pieces ? ".pvtu" : ".vtu");
  std::vector<std::string> pieces;
  if (in_pieces) pieces = write_pieces(stem, frame);
  on_root(ranks, [&] {
    replace_file(folder_ / name, in_pieces ? frame.index(pieces) : frame.grid());
    ++next_number_;
    entries_.push_back({time, name});
    write_list();
  });
}

/// Returns the stem of the frame to write, or nothing if none is due.
std::string VtkSeries::make_room(double time, bool for_pieces) try {
  // The list goes first, so that it never names a missing file.
  if (std::erase_if(entries_, [&](const Entry& entry) { return entry.time > time; }) > 0 || replaces_)
    write_list();
  if (std::exchange(replaces_, false)) remove_frames(folder_);
  const bool is_restart = std::exchange(continues_, false);
  if (!entries_.empty() && (is_restart || entries_.back().time == time)) return {};

  std::string stem = frame_stem(next_number_);
  remove_pieces(folder_ / stem);  // A killed run may have begun this one.
  if (for_pieces) fs::create_directory(folder_ / stem);
  return stem;
} catch (const fs::filesystem_error& error) {
  refuse_folder(error);
}

/// Returns their names, once all are on the disk.
std::vector<std::string> VtkSeries::write_pieces(const std::string& stem, const VtkFrame& frame) const {
  std::vector<std::string> names;
  frame.ranks.agree([&] {
    for (const int rank : frame.writers) {
      names.push_back(stem + "/" + piece_name(rank));
      if (rank == frame.ranks.rank()) replace_file(folder_ / names.back(), frame.grid());
    }
  });
  return names;
}

void VtkSeries::read_list() {
  const fs::path path = folder_ / kVtkList;
  const auto refuse = [&] {
    throw InputError(complaint(path.string(), "the list is damaged, or opflow did not write it",
                               "move it away, and a new one starts with this run"));
  };
  const std::string text = read_file(path);
  if (text.find("</Collection>") == std::string::npos) refuse();
  for (auto at = text.find("<DataSet"); at != std::string::npos; at = text.find("<DataSet", at + 1)) {
    const std::string_view tag = std::string_view(text).substr(at, text.find('>', at) - at);
    const auto time = as_number(attribute(tag, "timestep"));
    const std::string_view file = attribute(tag, "file");
    if (!time || file.empty()) refuse();
    if (fs::exists(folder_ / file)) entries_.push_back({*time, std::string(file)});
  }
}

void VtkSeries::write_list() const {
  std::string text = "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n<Collection>\n";
  for (const auto& [time, file] : entries_)
    text += fmt::format("<DataSet timestep=\"{}\" file=\"{}\"/>\n", time, file);
  replace_file(folder_ / kVtkList, text + "</Collection>\n</VTKFile>\n");
}

}  // namespace opflow
