// Communicators of MPI processes. The first one also shares out each node's GPUs and cores, so make it before
// any Device.
#pragma once

#include <opflow/core/base/communicator.hpp>

namespace opflow {

/// Collective. All processes that a launcher such as mpirun started. If MPI is not initialised yet, this does
/// so and finalises it at exit. Without a launcher, or as the only task of a job step, it is this process
/// alone, and MPI is left untouched.
/// Throws an InputError if several processes were started and opflow was built without MPI.
Communicator world();

namespace detail {
/// For a program without MPI calls of its own, which needs no MPI under mpirun -n 1 either.
Communicator world_for_opflow_only();
Communicator from_mpi_handle(const void* handle, std::size_t bytes);
}  // namespace detail

/// Collective. The processes of an MPI_Comm, on a duplicate of it. MPI must have been initialised with
/// MPI_THREAD_MULTIPLE.
template <class MpiComm>
Communicator from_mpi(MpiComm communicator) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): Open MPI's handles are pointers.
  return detail::from_mpi_handle(static_cast<const void*>(&communicator), sizeof(MpiComm));
}

}  // namespace opflow
