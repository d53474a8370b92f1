#include <opflow/io/case/output_folder.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;

bool is_snapshot(std::string_view name) {
  constexpr std::string_view kPrefix = "solution-", kSuffix = ".vtu";
  if (!name.starts_with(kPrefix) || !name.ends_with(kSuffix)) return false;
  const std::string_view number = name.substr(kPrefix.size(), name.size() - kPrefix.size() - kSuffix.size());
  return !number.empty() && number.find_first_not_of("0123456789") == std::string_view::npos;
}

/// SQLite keeps files beside a database that is open, or whose writer was killed.
bool is_log(std::string_view name) {
  if (!name.starts_with(kLogName)) return false;
  const std::string_view suffix = name.substr(kLogName.size());
  return suffix.empty() || suffix == "-wal" || suffix == "-shm" || suffix == "-journal";
}

std::vector<fs::path> earlier_output(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    const std::string name = file.path().filename().string();
    if (name == "solution.pvd" || is_snapshot(name) || is_log(name)) files.push_back(file.path());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

void prepare_output_folder(const fs::path& folder, bool overwrite) try {
  fs::create_directories(folder);
  for (const fs::path& file : earlier_output(folder)) {
    if (!overwrite)
      throw InputError(complaint(
          folder.string(),
          fmt::format("the folder holds an earlier run's output ({})", file.filename().string()),
          "replace it with --overwrite, or choose another folder with --set output.directory=NAME"));
    fs::remove(file);
  }
} catch (const fs::filesystem_error& error) {
  throw InputError(complaint(error.path1().string(),
                             "cannot write the output here: " + error.code().message(),
                             "set output.directory to a folder that you may write to"));
}

}  // namespace opflow
