#include <opflow/io/case/output_folder.hpp>

#include <algorithm>
#include <fstream>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/files.hpp>
#include <opflow/core/base/root.hpp>
#include <opflow/io/checkpoint/checkpoint.hpp>
#include <opflow/io/checkpoint/series.hpp>
#include <opflow/io/log/file_names.hpp>
#include <opflow/io/vtk/names.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;

bool is_log(std::string_view name) {
  if (std::ranges::any_of(kJournalSuffixes, [&](const char* suffix) { return name.ends_with(suffix); }))
    name = name.substr(0, name.rfind('-'));
  return name == kLogName || rank_of_file(kLogName, name);
}

bool is_output(std::string_view name) {
  return is_vtk_name(name) || is_log(name) || step_of_checkpoint(name);
}
bool is_draft(std::string_view name) { return is_output(target_of_draft(name)); }

bool have_same_bytes(const fs::path& one, const fs::path& other) {
  if (fs::equivalent(one, other)) return true;
  std::ifstream a(one, std::ios::binary), b(other, std::ios::binary);
  return std::equal(std::istreambuf_iterator(a), {}, std::istreambuf_iterator(b), {});
}

fs::path create_numbered(const fs::path& folder, std::string_view stem) {
  for (int number = 1;; ++number)
    if (fs::path made = folder / fmt::format("{}-{}", stem, number); !fs::exists(made)) {
      fs::create_directory(made);
      return made;
    }
}

/// For files that are replaced whole or not at all, a link is as good as a copy.
void link_or_copy(const fs::path& file, const fs::path& link) {
  fs::create_directory(link.parent_path());
  std::error_code no_links;
  fs::create_hard_link(file, link, no_links);
  if (no_links) fs::copy_file(file, link);
}

[[noreturn]] void cannot_write(const fs::filesystem_error& error) {
  const std::string place = error.path1().string();
  const std::string cause = "cannot write the output here: " + error.code().message();
  if (error.code() == std::errc::no_space_on_device || error.code() == std::errc::file_too_large)
    throw RunError(complaint(place, cause, "free some space"));
  throw InputError(complaint(place, cause, "set output.directory to a folder that you may write to"));
}

}  // namespace

OutputFolder::OutputFolder(const fs::path& folder, bool overwrite, Paths inputs, Communicator ranks)
    : folder_(folder), overwrite_(overwrite), inputs_(std::move(inputs)), ranks_(std::move(ranks)) {
  change([&] {
    fs::create_directories(folder_);
    lock_.emplace(folder_);
    for (const fs::path& draft : files_in(folder_, is_draft)) fs::remove(draft);
  });
  ranks_.agree([&] { require_shared(); });
}

void OutputFolder::plan_start() {
  change([&] {
    plan_clearing("the folder holds an earlier run's output",
                  "continue it with --restart, replace it with --overwrite (in C++, see RunOptions)");
  });
}

void OutputFolder::plan_restart(const fs::path& checkpoint, std::int64_t step) {
  change([&] {
    const auto present = list_checkpoints(folder_);
    if (!present.contains(step) || !have_same_bytes(present.at(step), checkpoint))
      return plan_clearing(
          fmt::format("{} is none of the checkpoints in this folder, which holds output already",
                      checkpoint.string()),
          "replace that with --overwrite (in C++, RunOptions::overwrite)");
    // Newest first: whenever this is cut short, the checkpoints that remain are the start of a run.
    for (auto file = present.rbegin(); file->first > step; ++file) in_the_way_.push_back(file->second);
    require_unread(in_the_way_);
  });
}

void OutputFolder::make_way() const {
  change([&] {
    if (!overwrite_) {
      if (!in_the_way_.empty()) set_aside(in_the_way_);
      return;
    }
    // The list goes before its files, so that it never names one that is gone.
    if (clears_all_) fs::remove(folder_ / kVtkList);
    for (const fs::path& file : in_the_way_) fs::remove(file);
    if (clears_all_) remove_frames(folder_);
  });
}

void OutputFolder::require_checkpoints_unread() const {
  on_root(ranks_, [&] {
    for (const auto& [step, file] : list_checkpoints(folder_)) require_unread({file});
  });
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

void OutputFolder::require_shared() const {
  if (std::error_code unknown; !fs::exists(folder_ / FolderLock::kName, unknown))
    throw InputError(complaint(folder_.string(), "this rank does not see the folder that rank 0 writes to",
                               "put output.directory on a file system that all nodes share"));
}

void OutputFolder::plan_clearing(std::string_view cause, std::string_view fix) {
  in_the_way_ = files_in(folder_, is_output);
  clears_all_ = true;
  if (!in_the_way_.empty() && !overwrite_)
    throw InputError(complaint(folder_.string(),
                               fmt::format("{} ({})", cause, in_the_way_.back().filename().string()),
                               fmt::format("{}, or set another output.directory", fix)));
  require_unread(in_the_way_);
}

void OutputFolder::require_unread(const Paths& files) const {
  std::error_code absent;
  for (const fs::path& input : inputs_)
    for (const fs::path& file : files)
      if (fs::equivalent(input, file, absent))
        throw InputError(complaint(input.string(),
                                   "the case takes data from this file, which the run would remove",
                                   "copy it out of the output folder, or choose another output.directory"));
}

void OutputFolder::set_aside(const Paths& checkpoints) const {
  const fs::path aside = create_numbered(folder_, "superseded");
  for (const fs::path& file : files_in(folder_, is_log)) fs::copy_file(file, aside / file.filename());
  for (const Paths& files : {files_in(folder_, is_vtk_name), vtk_pieces(folder_)})
    for (const fs::path& file : files) link_or_copy(file, aside / file.lexically_relative(folder_));
  for (const fs::path& file : checkpoints) fs::rename(file, aside / file.filename());
  log_warning(
      complaint(folder_.string(),
                fmt::format("the results that lie ahead of this restart are now in {}", aside.string()),
                "remove that folder if you do not need them"));
}

}  // namespace opflow
