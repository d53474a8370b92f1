// Communicators of MPI processes. The first one also shares out each node's GPUs and cores, so make it before
// any Device.
#pragma once

#include <opflow/core/base/communicator.hpp>

OPFLOW_BEGIN_API

/// All processes that a launcher such as mpirun started. If need be, it initialises MPI and finalises it at
/// exit. Without a launcher, or as the only task of a job step, it is this process alone, and leaves MPI
/// untouched. Throws an InputError if there are several processes and opflow was built without MPI.
/// Collective.
Communicator world();
/// Like world(), but does not start MPI under mpirun -n 1. It suits a program without MPI calls of its own.
Communicator world_if_several();

namespace detail {
Communicator from_mpi_handle(const void* handle, std::size_t bytes);
}  // namespace detail

/// Duplicates an MPI_Comm. MPI must have been initialised with MPI_THREAD_MULTIPLE. Collective.
template <class MpiComm>
Communicator from_mpi(MpiComm communicator) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): Open MPI's handles are pointers.
  return detail::from_mpi_handle(static_cast<const void*>(&communicator), sizeof(MpiComm));
}

OPFLOW_END_API
