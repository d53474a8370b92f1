#include <opflow/io/case/output_folder.hpp>

#include <algorithm>
#include <fstream>
#include <ranges>

#include <fmt/format.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/files.hpp>
#include <opflow/core/base/root.hpp>
#include <opflow/io/case/point_sections.hpp>
#include <opflow/io/log/file_names.hpp>
#include <opflow/io/log/log_file.hpp>
#include <opflow/io/receivers/receiver_series.hpp>
#include <opflow/io/vtk/list.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;
using Paths = OutputFolder::Paths;

bool is_draft(std::string_view name) {
  name = target_of_draft(name);
  // A new log is the draft of a draft.
  if (const std::string_view first = target_of_draft(name); !first.empty()) name = first;
  return name == kVtkList || frame_number(name) || step_of_checkpoint(name) || name == kLogName ||
         rank_of_file(kLogName, name) || is_receivers_file_name(name);
}

/// One that is damaged, or the user's, is set aside only when a run wants its name.
Paths receiver_files(const fs::path& folder) {
  Paths files = files_in(folder, is_receivers_file_name);
  std::erase_if(files, std::not_fn(is_receiver_file));
  return files;
}

void add_to(Paths& paths, const auto& more) { std::ranges::copy(more, std::back_inserter(paths)); }

/// Whenever work on them is cut short, the checkpoints that remain are then the start of a run.
Paths newest_first(const std::map<std::int64_t, fs::path>& checkpoints, std::int64_t after = -1) {
  Paths files;
  for (auto file = checkpoints.rbegin(); file != checkpoints.rend() && file->first > after; ++file)
    files.push_back(file->second);
  return files;
}

bool have_same_bytes(const fs::path& one, const fs::path& other) {
  if (fs::equivalent(one, other)) return true;
  std::ifstream a(one, std::ios::binary), b(other, std::ios::binary);
  return std::equal(std::istreambuf_iterator(a), {}, std::istreambuf_iterator(b), {});
}

[[noreturn]] void cannot_write(const fs::filesystem_error& error) {
  const std::string place = error.path1().string();
  const std::string cause = "cannot write the output here: " + error.code().message();
  if (error.code() == std::errc::no_space_on_device || error.code() == std::errc::file_too_large)
    throw RunError(place, cause, "free some space");
  throw InputError(place, cause, "set output.directory to a folder that you may write to");
}

}  // namespace

std::optional<std::int64_t> last_step_of(const fs::path& folder) {
  const Paths logs = files_of_log(folder / kLogName);
  return logs.empty() ? std::nullopt : last_logged_step(logs.front());
}

std::map<std::int64_t, fs::path> damaged_among(const FoundCheckpoints& found, std::int64_t last_step) {
  return {found.unreadable.begin(), found.unreadable.upper_bound(last_step)};
}

OutputFolder::OutputFolder(const fs::path& folder, bool overwrite, Paths inputs, Communicator ranks)
    : folder_(folder), overwrite_(overwrite), inputs_(std::move(inputs)), ranks_(std::move(ranks)) {
  change([&] { lock_.emplace(folder_); });
  ranks_.agree([&] {
    if (std::error_code unknown; !fs::exists(folder_ / FolderLock::kName, unknown))
      throw InputError(folder_.string(), "this rank does not see the folder that rank 0 writes to",
                       "put output.directory on a file system that all nodes share");
  });
}

void OutputFolder::plan_start() {
  change([&] {
    plan_clearing("the folder holds an earlier run's output",
                  "continue it with --restart, replace it with --overwrite (in C++, see RunOptions)");
  });
}

void OutputFolder::plan_solve() {
  change([&] {
    has_results_ = fs::exists(folder_ / kVtkList) || !OwnFrames(folder_).files().empty() ||
                   !FoundCheckpoints(folder_).sound.empty() || !receiver_files(folder_).empty();
    if (has_results_ || overwrite_ || !last_step_of(folder_))
      return plan_clearing("the folder holds an earlier run's output",
                           "replace it with --overwrite (in C++, RunOptions::overwrite)");
    superseded_.moved = with_journals(files_of_log(folder_ / kLogName));
    what_is_superseded_ = "the log of the earlier run";
  });
}

bool OutputFolder::plan_restart(const fs::path& checkpoint, const State& state,
                                const std::vector<std::string>& monitors,
                                const std::function<bool()>& fits_run) {
  std::optional<FoundCheckpoints> found;
  bool is_own = false;
  change([&] {
    const auto& sound = found.emplace(folder_, state.step() - 1).sound;
    is_own = sound.contains(state.step()) ? have_same_bytes(sound.at(state.step()), checkpoint) : fits_run();
    if (!is_own)
      plan_clearing(fmt::format("{} is none of the checkpoints in this folder, which holds output already",
                                checkpoint.string()),
                    "if it is this run's, give it back its name; otherwise remove all that output with "
                    "--overwrite (in C++, RunOptions::overwrite)");
  });
  if (sum_over_ranks(ranks_, is_own) == 0) return false;
  const std::int64_t last_logged = check_resumable(files_of_log(folder_ / kLogName), monitors, ranks_);
  change([&] { plan_going_back(*found, state, last_logged); });
  return true;
}

void OutputFolder::plan_going_back(const FoundCheckpoints& found, const State& state,
                                   std::int64_t last_logged) {
  const std::vector<VtkEntry> frames = read_vtk_list(folder_);
  const Paths later = newest_first(found.sound, state.step());
  superseded_.moved = newest_first(damaged_among(found, last_logged), state.step());
  what_is_superseded_ = "what lies ahead of this restart";
  require_unread(later);
  if (overwrite_ && !later.empty()) {
    removed_ = later;
  } else if (!later.empty() || last_logged > state.step() ||
             (!frames.empty() && frames.back().time > state.time())) {
    add_to(superseded_.moved, later);
    superseded_.copied = with_journals(files_of_log(folder_ / kLogName));
    if (fs::exists(folder_ / kVtkList)) superseded_.copied.push_back(folder_ / kVtkList);
    superseded_.linked = OwnFrames::with_surfaces(folder_).files();
    add_to(superseded_.copied, receiver_files(folder_));
    // A draft that a killed rank left is part of no frame.
    std::erase_if(superseded_.linked,
                  [](const fs::path& file) { return !target_of_draft(file.filename().string()).empty(); });
  }
}

void OutputFolder::plan_clearing(std::string_view cause, std::string_view fix) {
  const FoundCheckpoints checkpoints(folder_);
  const fs::path list = folder_ / kVtkList;
  const Paths logs = files_of_log(folder_ / kLogName);
  Paths present = removed_frames_.emplace(OwnFrames::with_surfaces(folder_)).files();
  const Paths receivers = receiver_files(folder_);
  add_to(present, receivers);
  add_to(present, newest_first(checkpoints.sound));
  add_to(present, logs);
  if (fs::exists(list)) present.push_back(list);
  if (present.empty()) return;
  if (!overwrite_)
    throw InputError(folder_.string(), fmt::format("{} ({})", cause, present.back().filename().string()),
                     fmt::format("{}, or set another output.directory", fix));
  require_unread(present);

  // The list goes before its frames, so that it never names one that is gone.
  if (fs::exists(list)) (own_vtk_list(folder_) ? removed_ : superseded_.moved).push_back(list);
  add_to(removed_, newest_first(checkpoints.sound));
  add_to(removed_, receivers);
  for (const fs::path& log : logs)
    add_to(last_logged_step(log) ? removed_ : superseded_.moved, with_journals({log}));
  if (!checkpoints.unreadable.empty())
    add_to(superseded_.moved, newest_first(damaged_among(checkpoints, last_step_of(folder_).value_or(-1))));
  what_is_superseded_ = "what was in the way, and is damaged or not opflow's,";
}

void OutputFolder::make_way() const {
  change([&] {
    for (const fs::path& draft : files_in(folder_, is_draft))
      if (fs::is_regular_file(draft)) fs::remove(draft);
    set_aside(folder_, superseded_, what_is_superseded_);
    for (const fs::path& file : removed_) fs::remove(file);
    if (removed_frames_) removed_frames_->remove();
  });
}

fs::path OutputFolder::room_for_failure() const {
  if (sum_over_ranks(ranks_, has_results_) == 0) {
    make_way();
    return folder_;
  }
  std::string room;
  change([&] { room = create_numbered(folder_, "failed").string(); });
  return broadcast(ranks_, room);
}

void OutputFolder::require_checkpoints_unread() const {
  on_root(ranks_, [&] { require_unread(newest_first(FoundCheckpoints(folder_).sound)); });
}

void OutputFolder::change(const std::function<void()>& action) const {
  on_root(ranks_, [&] {
    try {
      action();
    } catch (const fs::filesystem_error& error) {
      cannot_write(error);
    }
  });
}

void OutputFolder::require_unread(const Paths& files) const {
  std::error_code absent;
  for (const fs::path& input : inputs_)
    for (const fs::path& file : files)
      if (fs::equivalent(input, file, absent))
        throw InputError(input.string(), "the case takes data from this file, which the run would remove",
                         "copy it out of the output folder, or choose another output.directory");
}

}  // namespace opflow
