#include <opflow/io/log/file_names.hpp>

#include <algorithm>
#include <climits>

#include <fmt/core.h>

#include <opflow/core/base/files.hpp>

namespace opflow {

namespace fs = std::filesystem;

fs::path file_of_rank(const fs::path& log, std::int64_t rank) {
  return log.parent_path() / fmt::format("{}-rank{}{}", log.stem().string(), rank, log.extension().string());
}

std::optional<std::uint32_t> rank_of_file(const fs::path& log, std::string_view name) {
  const auto rank = number_in_name(name, log.stem().string() + "-rank", log.extension().string());
  return rank && *rank <= INT_MAX && file_of_rank(log, *rank).filename() == name ? rank : std::nullopt;
}

std::vector<int> ranks_with_files(const fs::path& log) {
  std::vector<int> ranks;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(log.parent_path() / ".", absent))
    if (const auto rank = rank_of_file(log, entry.path().filename().string()))
      ranks.push_back(static_cast<int>(*rank));
  std::ranges::sort(ranks);
  return ranks;
}

std::vector<fs::path> files_of_log(const fs::path& log) {
  std::vector<fs::path> files;
  if (std::error_code unknown; fs::exists(log, unknown)) files.push_back(log);
  for (const int rank : ranks_with_files(log)) files.push_back(file_of_rank(log, rank));
  return files;
}

std::vector<fs::path> with_journals(const std::vector<fs::path>& files) {
  std::vector<fs::path> all;
  for (const fs::path& file : files) {
    all.push_back(file);
    for (const char* suffix : kJournalSuffixes)
      if (std::error_code unknown; fs::exists(file.string() + suffix, unknown))
        all.emplace_back(file.string() + suffix);
  }
  return all;
}

}  // namespace opflow
