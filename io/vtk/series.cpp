#include <opflow/io/vtk/series.hpp>

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/earlier_files.hpp>
#include <opflow/core/base/files.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/base/root.hpp>
#include <opflow/io/vtk/frames.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;
using Earlier = VtkOptions::Earlier;

[[noreturn]] void refuse_folder(const fs::filesystem_error& error) {
  throw RunError(error.path1().string(), "cannot write to the folder: " + error.code().message(),
                 "check the path and its permissions");
}

/// The file with this rank's elements, relative to the series' folder.
std::string grid_file(const std::string& stem, const Communicator& ranks) {
  return ranks.size() > 1 ? stem + "/" + piece_name(ranks.rank()) : stem + ".vtu";
}

bool has_elements(const VtkFrame& frame) {
  return frame.ranks.size() == 1 || std::ranges::count(frame.writers, frame.ranks.rank()) > 0;
}

/// Collective. Empty on a rank without elements.
std::string grid_of(const VtkFrame& frame) {
  std::string grid;
  frame.ranks.agree([&] { grid = has_elements(frame) ? frame.grid() : ""; });
  return grid;
}

}  // namespace

VtkSeries::VtkSeries(fs::path folder, Earlier earlier) try
    : folder_(folder.empty() ? "." : std::move(folder)), replaces_(earlier == Earlier::Replace) {
  fs::create_directories(folder_);
  if (earlier == Earlier::Continue) {
    entries_ = read_vtk_list(folder_);
    next_number_ = OwnFrames(folder_).next_number();
  } else if (earlier == Earlier::Refuse) {
    std::vector<fs::path> found = OwnFrames(folder_).files();
    if (fs::exists(folder_ / kVtkList)) found.push_back(folder_ / kVtkList);
    if (!found.empty())
      throw InputError(
          folder_.string(),
          fmt::format("the folder holds an earlier run's output ({})", found.back().filename().string()),
          "choose another folder, or set VtkOptions::earlier to Replace or Continue");
  }
} catch (const fs::filesystem_error& error) {
  refuse_folder(error);
}

void VtkSeries::add(double time, const VtkFrame& frame) {
  const Tail tail = rewind(time, frame.ranks);
  const std::string grid = grid_of(frame);
  if (tail.number_at_time) {
    const fs::path last = folder_ / grid_file(frame_stem(*tail.number_at_time), frame.ranks);
    if (sum_over_ranks(frame.ranks, has_elements(frame) && first_bytes(last, grid.size() + 1) != grid) == 0)
      return;
    // A run that has gone back to another state does not continue from these.
    if (tail.went_back) std::erase_if(entries_, [&](const VtkEntry& entry) { return entry.time == time; });
  }
  append(time, frame, grid);
}

void VtkSeries::resume(double time, const VtkFrame& frame) {
  if (rewind(time, frame.ranks).is_empty) append(time, frame, grid_of(frame));
}

VtkSeries::Tail VtkSeries::rewind(double time, const Communicator& ranks) {
  const auto find_tail = [&] {
    Tail tail{.went_back = !entries_.empty() && entries_.back().time > time};
    make_room(time);
    tail.is_empty = entries_.empty();
    if (!tail.is_empty && entries_.back().time == time)
      tail.number_at_time = frame_number(entries_.back().file);
    return std::vector{tail};
  };
  return from_root(ranks, find_tail).front();
}

void VtkSeries::make_room(double time) try {
  const fs::path list = folder_ / kVtkList;
  if (std::exchange(replaces_, false)) {
    const OwnFrames frames(folder_);
    if (fs::exists(list) && !own_vtk_list(folder_))
      set_aside(folder_, {.moved = {list}}, "a solution.pvd that opflow did not write");
    write_vtk_list(folder_, {});  // First, so that it never names a missing file.
    frames.remove();
  }
  if (entries_.empty() || entries_.back().time <= time) return;
  if (sets_aside_)
    set_aside(folder_, {.copied = {list}, .linked = OwnFrames(folder_).files()},
              fmt::format("the series that goes beyond t = {:g}", time));
  std::erase_if(entries_, [&](const VtkEntry& entry) { return entry.time > time; });
  write_vtk_list(folder_, entries_);
} catch (const fs::filesystem_error& error) {
  refuse_folder(error);
}

void VtkSeries::append(double time, const VtkFrame& frame, const std::string& grid) {
  const Communicator& ranks = frame.ranks;
  const bool in_pieces = ranks.size() > 1;
  const std::string stem = from_root(ranks, [&] { return claim_stem(in_pieces); });
  ranks.agree([&] {
    if (has_elements(frame)) replace_file(folder_ / grid_file(stem, ranks), grid);
  });
  on_root(ranks, [&] {
    const std::string name = stem + (in_pieces ? ".pvtu" : ".vtu");
    const auto pieces = names_of(frame.writers, [&](int rank) { return stem + "/" + piece_name(rank); });
    if (in_pieces) replace_file(folder_ / name, frame.index(pieces));
    ++next_number_;
    entries_.push_back({time, name});
    write_vtk_list(folder_, entries_);
  });
}

std::string VtkSeries::claim_stem(bool for_pieces) try {
  while (!claim_frame_number(folder_, next_number_, for_pieces)) ++next_number_;
  std::string stem = frame_stem(next_number_);
  if (for_pieces) fs::create_directory(folder_ / stem);
  return stem;
} catch (const fs::filesystem_error& error) {
  refuse_folder(error);
}

}  // namespace opflow
