// The files of one log: run.sqlite for one rank, or run-rank0.sqlite, run-rank1.sqlite and so on.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <vector>

namespace opflow {

/// That of the log in an output folder.
inline constexpr std::string_view kLogName = "log.sqlite";
/// SQLite keeps files with these endings beside a database that is open, or whose writer was killed.
inline constexpr std::array kJournalSuffixes{"-wal", "-shm", "-journal"};

/// The name that a rank's file has in a run of several.
std::filesystem::path file_of_rank(const std::filesystem::path& log, std::int64_t rank);
/// The reverse, for a name without its folder.
std::optional<std::uint32_t> rank_of_file(const std::filesystem::path& log, std::string_view name);
/// The ranks that have such a file, in order.
std::vector<int> ranks_with_files(const std::filesystem::path& log);

/// Those that exist, on any number of ranks. Rank 0's comes first.
std::vector<std::filesystem::path> files_of_log(const std::filesystem::path& log);
/// Each of `files`, followed by the side files that it has.
std::vector<std::filesystem::path> with_journals(const std::vector<std::filesystem::path>& files);

}  // namespace opflow
