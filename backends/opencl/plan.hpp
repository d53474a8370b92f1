// How one kernel's work is spread over a device. A planner decides, and a mapping only carries it out.
#pragma once

#include <opflow/backends/opencl/line_schedule.hpp>
#include <opflow/core/kernel/mapping_choice.hpp>

namespace opflow::opencl {

/// `size` work-items share a block of elements. Member m has the points m, m + size, ...: one each step.
struct Team {
  int size = 1;
  int teams_per_group = 1;
  /// Whether member m has all of face m, in place of some nodes of each face.
  bool by_face = false;
  /// The steps of a chunk of a grid are a multiple of this.
  int chunk_multiple = 1;
  /// Whether it takes a grid on a tensor element one plane at a time.
  bool by_plane = false;
  /// The warps that it is spread over. Each has an equal run of the members of every team in the group.
  int warps = 1;
};

constexpr int kSmallestTeam = 4;
/// A matrix instruction gives each member of a team two rows of a tile.
constexpr int kWarp = 32, kMmaTeam = 4, kMmaRows = 8;

/// How a sweep's loop runs.
struct Pace {
  int unroll = 1;
  /// Whether each step starts the next one's loads before it computes.
  bool load_ahead = false;
  /// Whether each step starts its slow functions before the rest.
  bool slow_first = false;
};

/// The first three members fix the order of sums. The others change no bit of a result.
struct Plan {
  MappingKind mapping = MappingKind::Lanes;
  Team team;
  /// With `mma`, a bound on those of the team.
  int most_warps = 1;

  /// Rows are computed in this many passes, each of which computes the operands anew.
  int passes = 1;
  /// Products on a grid are computed in chunks of at most so many steps.
  int chunk_steps = std::numeric_limits<int>::max() / 2;
  /// On a GPU a private array stays in registers only if all loops over it are unrolled.
  bool in_registers = false;
  /// How many steps' outputs there are registers for.
  int batch = 1;
  Pace on_nodes;
  Pace on_faces;
  /// What a work-item may use: vector registers with `lanes`, and words of 32 bits with `mma`.
  int registers = 0;
  /// The local memory for one sweep: with `tiles` for its matrix entries, and with `mma` for its operands.
  int staging_bytes = 0;
  /// Whether `mma` has its instruction, and need not emulate it.
  bool matrix_units = false;
  /// Whether the kernels for the mesh's groups are launched as one.
  bool joins_groups = false;

  // For the lines of tensor elements.
  Staging staging;
  /// Whether a team reads a line's neighbours before it waits for the sweep to start.
  bool neighbours_ahead = false;
  /// Whether a team's slots are skewed, so that lines along any axis meet different banks of local memory.
  bool skewed = false;
  bool prefetches = false;
  /// Whether stores bypass the cache.
  bool streams = false;
  /// The reals from one team's local memory to the next.
  int team_memory = 0;
};

/// It depends on the kernel and the device alone, never on timing. Where `mma` cannot hold a kernel's sums,
/// the plan is for `tiles`.
Plan plan_kernel(MappingKind mapping, const KernelJob& job, const DeviceTraits& device);

/// For a kernel that is computed line by line. Nothing if local memory is too small, or another mapping is
/// better.
std::optional<Plan> plan_lines(MappingKind mapping, const FactoredKernel& kernel, const KernelJob& job,
                               const DeviceTraits& device);

}  // namespace opflow::opencl
