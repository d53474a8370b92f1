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

// The same as in checkpoint.hpp, with a text for read_settings().
void write_checkpoint(const std::filesystem::path& file, const State& state, std::string_view settings);
/// What checkpoints() does at an output. It first looks at the folder when it is called.
std::function<void(const State&)> checkpoint_writer(const std::filesystem::path& folder,
                                                    std::optional<int> keep, std::string settings);

}  // namespace opflow
