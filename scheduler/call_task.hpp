#pragma once

#include <opflow/scheduler/runtime.hpp>

namespace opflow {

/// Runs the Callable of an instruction, and copies between the backend's layout and plain order around it.
/// The runtime and the program must outlive it.
std::unique_ptr<Task> make_call_task(Runtime& runtime, const Program& program,
                                     const Instruction& instruction);

}  // namespace opflow
