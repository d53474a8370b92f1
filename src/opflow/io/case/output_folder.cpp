#include <opflow/io/case/output_folder.hpp>

#include <algorithm>
#include <fstream>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/files.hpp>
#include <opflow/io/checkpoint/checkpoint.hpp>
#include <opflow/io/checkpoint/series.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;

bool is_snapshot(std::string_view name) {
  constexpr std::string_view kPrefix = "solution-", kSuffix = ".vtu";
  if (!name.starts_with(kPrefix) || !name.ends_with(kSuffix)) return false;
  const std::string_view number = name.substr(kPrefix.size(), name.size() - kPrefix.size() - kSuffix.size());
  return !number.empty() && number.find_first_not_of("0123456789") == std::string_view::npos;
}

bool is_vtk(std::string_view name) { return name == "solution.pvd" || is_snapshot(name); }

/// SQLite keeps files beside a database that is open, or whose writer was killed.
bool is_log(std::string_view name) {
  if (!name.starts_with(kLogName)) return false;
  const std::string_view suffix = name.substr(kLogName.size());
  return suffix.empty() || suffix == "-wal" || suffix == "-shm" || suffix == "-journal";
}

bool is_output(std::string_view name) { return is_vtk(name) || is_log(name) || step_of_checkpoint(name); }
bool is_draft(std::string_view name) { return is_output(target_of_draft(name)); }

OutputFolder::Paths files_in(const fs::path& folder, bool (*wanted)(std::string_view)) {
  OutputFolder::Paths files;
  for (const fs::directory_entry& file : fs::directory_iterator(folder))
    if (wanted(file.path().filename().string())) files.push_back(file.path());
  std::ranges::sort(files);
  return files;
}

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

fs::path created(const fs::path& folder) {
  fs::create_directories(folder);
  return folder;
}

[[noreturn]] void cannot_write(const fs::filesystem_error& error) {
  const std::string place = error.path1().string();
  const std::string cause = "cannot write the output here: " + error.code().message();
  if (error.code() == std::errc::no_space_on_device || error.code() == std::errc::file_too_large)
    throw RunError(complaint(place, cause, "free some space"));
  throw InputError(complaint(place, cause, "set output.directory to a folder that you may write to"));
}

}  // namespace

OutputFolder::OutputFolder(const fs::path& folder, bool overwrite, Paths inputs) try
    : folder_(folder), overwrite_(overwrite), inputs_(std::move(inputs)), lock_(created(folder)) {
  for (const fs::path& draft : files_in(folder, is_draft)) fs::remove(draft);
} catch (const fs::filesystem_error& error) {
  cannot_write(error);
}

void OutputFolder::clear() const {
  clear("the folder holds an earlier run's output",
        "continue it with --restart, replace it with --overwrite");
}

void OutputFolder::rewind(const fs::path& checkpoint, std::int64_t step) const try {
  const auto present = list_checkpoints(folder_);
  if (!present.contains(step) || !have_same_bytes(present.at(step), checkpoint))
    return clear(fmt::format("{} is none of the checkpoints in this folder, which holds output already",
                             checkpoint.string()),
                 "replace that with --overwrite");
  // Newest first: whenever this is cut short, the checkpoints that remain are the start of a run.
  Paths later;
  for (auto file = present.rbegin(); file->first > step; ++file) later.push_back(file->second);
  require_unread(later);
  if (overwrite_)
    for (const fs::path& file : later) fs::remove(file);
  else if (!later.empty())
    set_aside(later);
} catch (const fs::filesystem_error& error) {
  cannot_write(error);
}

void OutputFolder::require_checkpoints_unread() const {
  for (const auto& [step, file] : list_checkpoints(folder_)) require_unread({file});
}

void OutputFolder::clear(std::string_view cause, std::string_view fix) const try {
  const Paths files = files_in(folder_, is_output);
  if (!files.empty() && !overwrite_)
    throw InputError(
        complaint(folder_.string(), fmt::format("{} ({})", cause, files.back().filename().string()),
                  fmt::format("{}, or choose another folder with --set output.directory=NAME", fix)));
  require_unread(files);
  // The list goes before its files, so that it never names one that is gone.
  fs::remove(folder_ / "solution.pvd");
  for (const fs::path& file : files) fs::remove(file);
} catch (const fs::filesystem_error& error) {
  cannot_write(error);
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
  for (const fs::path& file : files_in(folder_, is_vtk)) {
    // These are replaced whole or not at all, so a link is as good as a copy.
    std::error_code no_links;
    fs::create_hard_link(file, aside / file.filename(), no_links);
    if (no_links) fs::copy_file(file, aside / file.filename());
  }
  for (const fs::path& file : checkpoints) fs::rename(file, aside / file.filename());
  log_warning(
      complaint(folder_.string(),
                fmt::format("the results that lie ahead of this restart are now in {}", aside.string()),
                "remove that folder if you do not need them"));
}

}  // namespace opflow
