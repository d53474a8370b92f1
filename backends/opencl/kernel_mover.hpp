#pragma once

#include <opflow/scheduler/mailbox.hpp>

namespace opflow::opencl {

/// The moves are a table on the device, so one kernel serves all arrays with entries of one size.
std::unique_ptr<Mover> make_mover(Processor& processor, DType dtype, const std::vector<Mover::Move>& moves);

}  // namespace opflow::opencl
