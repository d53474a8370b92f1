// Which buffer holds each variable.
#pragma once

#include <opflow/scheduler/schedule.hpp>

namespace opflow {

struct MemoryPlan {
  /// By variable; -1 for a given one.
  std::vector<int> buffer;
  /// By buffer.
  std::vector<std::size_t> bytes;
  /// By instruction and output: the position of the input that it overwrites in place, or -1.
  std::vector<std::vector<int>> replaces;
};

/// A variable takes over the buffer of an input that dies as it is written, or else one that a
/// discard has left free. `bytes` is by variable.
MemoryPlan plan_memory(const Program& program, const Schedule& schedule,
                       const std::vector<std::size_t>& bytes);

/// The steps, with their buffers and discards.
std::string to_string(const Program& program, const Schedule& schedule, const MemoryPlan& plan);

}  // namespace opflow
