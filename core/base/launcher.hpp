// What mpirun, srun and their likes tell a process through its environment.
#pragma once

#include <cstdint>

namespace opflow {

enum class Start : std::uint8_t {
  Directly,
  /// As the only task of a job step, which is often a shell that runs one program after another.
  OnlyTask,
  /// By mpirun -n 1.
  OnlyRank,
  /// By a launcher that does not say how many it has started.
  FirstRank,
  AmongSeveral,
};

Start how_started();
/// Whether a launcher has given this process a rank other than 0.
bool is_later_rank();

}  // namespace opflow
