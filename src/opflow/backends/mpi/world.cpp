#include <opflow/backends/mpi/world.hpp>

#include <algorithm>
#include <array>
#include <cstdlib>

#include <opflow/backends/mpi/mpi_transport.hpp>
#include <opflow/core/base/diagnostics.hpp>

namespace opflow {

#ifdef OPFLOW_WITH_MPI

Communicator world() {
  // Open MPI's launcher sets the first, and those that speak PMIx or PMI, such as srun, the others.
  constexpr std::array kSigns{"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"};
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  if (!mpi::is_initialised() && std::ranges::none_of(kSigns, is_set)) return {};
  static const Communicator all = mpi::world_communicator();
  return all;
}

Communicator from_mpi_handle(const void* handle, std::size_t bytes) {
  return mpi::from_handle(handle, bytes);
}

#else

namespace {

[[noreturn]] void refuse_mpi(std::string_view cause) {
  throw InputError(complaint("MPI", std::string(cause) + ", but opflow was built without MPI",
                             "install MPI and build with -DOPFLOW_MPI=ON, or run one process"));
}

}  // namespace

Communicator world() {
  constexpr std::array kSizes{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
  const auto is_several = [](const char* name) {
    const char* size = std::getenv(name);
    return size != nullptr && std::string_view(size) != "1";
  };
  if (std::ranges::any_of(kSizes, is_several)) refuse_mpi("several processes were started");
  return {};
}

Communicator from_mpi_handle(const void* /*handle*/, std::size_t /*bytes*/) {
  refuse_mpi("a communicator was passed");
}

#endif

}  // namespace opflow
