#include <opflow/core/base/launcher.hpp>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

namespace opflow {
namespace {

bool is_set(const char* variable, std::string_view other_than = "") {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0' && value != other_than;
}

}  // namespace

bool is_later_rank() {
  constexpr std::array kRanks{"OMPI_COMM_WORLD_RANK", "PMI_RANK",  "PMI_ID",
                              "PALS_RANKID",          "PMIX_RANK", "SLURM_PROCID"};
  const auto* innermost = std::ranges::find_if(kRanks, [](const char* variable) { return is_set(variable); });
  return innermost != kRanks.end() && is_set(*innermost, "0");
}

/// Launchers start their daemons with srun, so Slurm's variables count only where no other has spoken.
Start how_started() {
  if (is_set("OMPI_COMM_WORLD_SIZE"))
    return is_set("OMPI_COMM_WORLD_SIZE", "1") ? Start::AmongSeveral : Start::OnlyRank;
  if (is_set("PMI_SIZE")) return is_set("PMI_SIZE", "1") ? Start::AmongSeveral : Start::OnlyTask;
  // MPICH's mpiexec with -pmi-port, and Cray's, count only the ranks on this node.
  if (is_set("PMI_PORT") || is_set("PALS_RANKID"))
    return is_later_rank() || is_set("MPI_LOCALNRANKS", "1") || is_set("PALS_LOCAL_SIZE", "1")
               ? Start::AmongSeveral
               : Start::FirstRank;
  if (is_set("PMIX_RANK", "0")) return Start::AmongSeveral;
  if (is_set("SLURM_STEP_NUM_TASKS")) {
    if (!is_set("SLURM_STEP_NUM_TASKS", "1")) return Start::OnlyTask;
    // The shell of "srun -n 4 --pty bash" is alone, since the other three end at once.
    if (is_later_rank() || !is_set("SLURM_PTY_PORT")) return Start::AmongSeveral;
  }
  return is_set("PMIX_RANK") ? Start::FirstRank : Start::Directly;
}

}  // namespace opflow
