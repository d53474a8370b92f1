// Collecting the warnings of a process. diagnostics.hpp has the functions that issue them.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

namespace opflow {

struct Warning {
  std::chrono::system_clock::time_point time;
  /// Whether its level is "error" or above.
  bool is_error = false;
  std::string logger;
  std::string message;
  /// Empty and zero unless it was issued with one of spdlog's macros.
  std::string file;
  int line = 0;
};

/// Gets what any thread logs, at the level "warning" or above, to the spdlog loggers that are registered
/// when it is made. It starts with opflow's own warnings from while there was no inbox.
/// spdlog cannot add a sink to a logger in use, so make the first inbox before threads use your own loggers.
class WarningInbox {
 public:
  WarningInbox();

  /// Those since the last call. Of more than a thousand, the rest are only counted, in one more warning.
  std::vector<Warning> take();

  struct Queue;

 private:
  std::shared_ptr<Queue> queue_;
};

/// While one that is `active` lives, log_warning() does nothing on its thread. It is for work that all ranks
/// do alike, whose warnings one of them gives.
class MutedWarnings {
 public:
  explicit MutedWarnings(bool active);
  MutedWarnings(const MutedWarnings&) = delete;
  MutedWarnings& operator=(const MutedWarnings&) = delete;
  ~MutedWarnings();

 private:
  bool was_muted_;
};

}  // namespace opflow
