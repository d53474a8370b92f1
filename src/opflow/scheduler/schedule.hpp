// The order in which a program's instructions run, and when its variables die.
#pragma once

#include <opflow/core/compile/program.hpp>

namespace opflow {

struct Step {
  /// An asynchronous instruction has one step of each; its results exist after the second.
  enum class Action : std::uint8_t { Launch, Await };

  Action action;
  int instruction;
  /// Variables that nothing reads after this step. Results and given variables are never among them.
  std::vector<int> discards;
};

using Schedule = std::vector<Step>;

/// Always takes the runnable instruction of highest priority. Ties go to the one that frees the most of
/// `sizes` (by variable), then to program order. A future is awaited only when nothing else can run, so
/// the order depends on the program alone, and never on timing.
/// Throws an InputError that names the missing input or the cycle if some instruction can never run.
Schedule make_schedule(const Program& program, const std::vector<std::size_t>& sizes);

}  // namespace opflow
