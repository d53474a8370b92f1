#pragma once

#include <filesystem>

#include <opflow/solver/stepping/stepper.hpp>

namespace opflow {

/// Nothing unless `name` is one that checkpoints() gives to a file.
std::optional<std::int64_t> step_of_checkpoint(std::string_view name);

/// The files in a folder that have such names, by step. Those that prove to be something else are left out.
struct FoundCheckpoints {
  /// Of the steps after `after` alone.
  explicit FoundCheckpoints(const std::filesystem::path& folder, std::int64_t after = -1);

  std::map<std::int64_t, std::filesystem::path> sound;
  /// Damaged checkpoints, or else files of the user's.
  std::map<std::int64_t, std::filesystem::path> unreadable;
};

/// Waits until some other output is on the disk, and throws if it failed. Any thread may call it.
using AwaitOutput = std::function<void()>;

/// checkpoints() for a case, which first looks at the folder when it is given a state. `flush` is called
/// before each file, which is written only once the wait that it returns is over.
Observer checkpoints_of_case(const std::filesystem::path& folder, std::optional<double> every,
                             std::optional<int> keep, std::string settings,
                             std::function<AwaitOutput()> flush);

}  // namespace opflow
