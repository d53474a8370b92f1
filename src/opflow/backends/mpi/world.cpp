#include <opflow/backends/mpi/world.hpp>

#include <cstdlib>

#include <opflow/backends/mpi/mpi_transport.hpp>
#include <opflow/core/base/diagnostics.hpp>

namespace opflow {
namespace {

bool is_set(const char* variable, std::string_view other_than = "") {
  const char* value = std::getenv(variable);
  return value != nullptr && value != other_than;
}

/// Open MPI's launcher sets the first, and those that speak PMI or PMIx, such as srun, the others.
bool is_one_of_several() {
  return is_set("OMPI_COMM_WORLD_SIZE", "1") || is_set("PMI_SIZE", "1") || is_set("PMIX_RANK", "0");
}

}  // namespace

#ifdef OPFLOW_WITH_MPI

Communicator world() {
  if (!mpi::is_initialised() && !is_one_of_several() && !is_set("PMIX_RANK")) return {};
  static const Communicator all = mpi::world_communicator();
  if (all.size() == 1 && is_one_of_several())
    throw InputError(complaint("MPI", "several processes were started, but they do not see each other",
                               "use the launcher of the MPI that opflow was built with"));
  return all;
}

Communicator detail::from_mpi_handle(const void* handle, std::size_t bytes) {
  return mpi::from_handle(handle, bytes);
}

#else

Communicator world() { return is_one_of_several() ? detail::from_mpi_handle(nullptr, 0) : Communicator(); }

Communicator detail::from_mpi_handle(const void* /*handle*/, std::size_t /*bytes*/) {
  throw InputError(complaint("MPI", "opflow was built without it, and cannot run on several processes",
                             "install MPI and build with -DOPFLOW_MPI=ON, or run one process"));
}

#endif

}  // namespace opflow
