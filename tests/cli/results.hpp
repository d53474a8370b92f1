// An output folder as its readers see it.
#pragma once

#include "program.hpp"

namespace opflow::test {

/// Fails the test unless the .pvd, each file that it lists with its pieces, and the log are whole. It changes
/// no file.
struct Results {
  explicit Results(const std::filesystem::path& folder);

  /// From the .pvd.
  std::vector<double> times;
  std::vector<std::string> frames;
  /// From the log, or rank 0's: step, time and the monitor "mass".
  std::vector<std::array<double, 3>> rows;
  std::map<int, std::filesystem::path> checkpoints;

  int newest_step() const { return checkpoints.rbegin()->first; }
};

/// Whether the folders have the same frames, the same log, and the same bytes in their last checkpoints.
void check_same_results(const std::filesystem::path& folder, const std::filesystem::path& expected);

/// `opflow run case.toml` on the host, with a frame every 5 steps and a checkpoint every 10 in `folder`.
Command recorded_run(const std::string& folder, int steps, const std::vector<std::string>& more = {});

/// More steps than a test waits for.
constexpr int kEndless = 1'000'000'000;

void await_checkpoint(const Process& process, const std::filesystem::path& folder, int step);

}  // namespace opflow::test
