// The order in which a program's instructions run, and when its variables die.
#pragma once

#include <opflow/core/compile/program.hpp>

namespace opflow {

struct Step {
  /// An asynchronous instruction is launched and then awaited; its results exist after that. A kernel that
  /// has to wait for an exchange runs on its interior before the wait, and on its rim right after it.
  enum class Action : std::uint8_t { Launch, Await, Interior, Rim };

  Action action;
  int instruction;
  /// Variables that nothing reads after this step. Results and given variables are never among them.
  std::vector<int> discards;
};

using Schedule = std::vector<Step>;

/// Always takes the runnable instruction of highest priority. Ties go to the one that frees the most of
/// `sizes` (by variable), then to program order. A future is awaited only when nothing else can run, so
/// the order depends on the program alone, and never on timing. Collectives start in program order.
/// Throws an InputError that names the missing input or the cycle if some instruction can never run.
Schedule make_schedule(const Program& program, const std::vector<std::size_t>& sizes);

}  // namespace opflow
