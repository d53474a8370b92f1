#include <opflow/backends/mpi/world.hpp>

#include <opflow/backends/mpi/mpi_transport.hpp>
#include <opflow/backends/mpi/placement.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/launcher.hpp>

namespace opflow {
namespace {

/// A launcher lets each of its tasks start MPI only once, so a process that has no need of it leaves it
/// alone.
Communicator without_mpi(Start start) {
  if (start != Start::Directly) take_share({});
  return {};
}

}  // namespace

#ifdef OPFLOW_WITH_MPI

Communicator world() {
  const Start start = how_started();
  if (!mpi::is_initialised() && (start == Start::Directly || start == Start::OnlyTask))
    return without_mpi(start);
  static const Communicator all = mpi::world_communicator();
  if (all.size() == 1 && start == Start::AmongSeveral)
    throw InputError("MPI", "several processes were started, but they do not see each other",
                     "use the launcher of the MPI that opflow was built with, and give srun the --mpi "
                     "that fits it; for separate runs, start each with srun -n 1");
  return all;
}

Communicator detail::from_mpi_handle(const void* handle, std::size_t bytes) {
  return mpi::from_handle(handle, bytes);
}

#else

Communicator world() {
  const Start start = how_started();
  return start == Start::AmongSeveral ? detail::from_mpi_handle(nullptr, 0) : without_mpi(start);
}

Communicator detail::from_mpi_handle(const void* /*handle*/, std::size_t /*bytes*/) {
  throw InputError("MPI", "opflow was built without it, and cannot run on several processes",
                   "install MPI and build with -DOPFLOW_MPI=ON, or run one process");
}

#endif

Communicator world_if_several() {
  return how_started() == Start::OnlyRank ? without_mpi(Start::OnlyRank) : world();
}

}  // namespace opflow
