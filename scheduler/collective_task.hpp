#pragma once

#include <opflow/scheduler/runtime.hpp>

namespace opflow {

/// Runs a collective instruction, in halves: the early one packs and sends, and the late one
/// unpacks. The runtime must outlive it.
std::unique_ptr<Task> make_collective_task(Runtime& runtime, const Program& program,
                                           const Instruction& instruction);

}  // namespace opflow
