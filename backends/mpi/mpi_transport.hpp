// All that opflow asks of MPI. It exists only in a build with MPI.
#pragma once

#include <opflow/core/base/communicator.hpp>

namespace opflow::mpi {

bool is_initialised();
/// Initialises MPI, unless the program has.
Communicator world_communicator();
Communicator from_handle(const void* handle, std::size_t bytes);

}  // namespace opflow::mpi
