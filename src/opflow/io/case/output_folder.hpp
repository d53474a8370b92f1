// The files that a run leaves in its output folder.
#pragma once

#include <filesystem>
#include <string_view>

namespace opflow {

inline constexpr std::string_view kLogName = "log.sqlite";

/// Makes `folder` ready for a run. Throws an InputError if it holds an earlier run's files, or with
/// `overwrite` removes them. It leaves all other files alone.
void prepare_output_folder(const std::filesystem::path& folder, bool overwrite);

}  // namespace opflow
