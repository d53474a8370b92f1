#pragma once

#include <opflow/scheduler/runtime.hpp>

namespace opflow {

/// Interpolates a variable at an instruction's probes. The runtime and the program must outlive it.
std::unique_ptr<Task> make_probe_task(Runtime& runtime, const Program& program,
                                      const Instruction& instruction);

}  // namespace opflow
