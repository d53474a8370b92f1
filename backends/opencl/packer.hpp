#pragma once

#include <opflow/scheduler/staging.hpp>

namespace opflow::opencl {

/// The moves are a table on the device, so one kernel serves all arrays with entries of one size.
std::unique_ptr<Packer> make_packer(Processor& processor, DType dtype,
                                    const std::vector<Packer::Move>& moves);

}  // namespace opflow::opencl
