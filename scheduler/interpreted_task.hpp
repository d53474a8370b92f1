// Work that a device leaves to the host's interpreter, because building a kernel would take longer.
#pragma once

#include <opflow/scheduler/backend.hpp>

namespace opflow {

/// How often a program can be interpreted in a small part of the time that its kernels take to build. It
/// depends on the whole mesh alone, and not on caches or on the number of ranks, so results are repeatable.
std::int64_t affordable_runs(const Program& program, const Space& space);

/// Takes and gives the buffers of `device`, and waits for it.
std::unique_ptr<Task> make_interpreted_task(Backend& device, Backend& interpreter, const Program& program,
                                            const kernel::Kernel& kernel);

}  // namespace opflow
