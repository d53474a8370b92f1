#pragma once

#include <opflow/scheduler/runtime.hpp>

namespace opflow {

/// For an instruction of probes or of point sources. The runtime and the program must outlive it.
std::unique_ptr<Task> make_point_task(Runtime& runtime, const Program& program,
                                      const Instruction& instruction);

}  // namespace opflow
