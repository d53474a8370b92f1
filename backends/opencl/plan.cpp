#include <opflow/backends/opencl/plan.hpp>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <sstream>

#include <opflow/backends/opencl/layers.hpp>
#include <opflow/backends/opencl/levels.hpp>
#include <opflow/backends/opencl/partners.hpp>
#include <opflow/backends/opencl/planes.hpp>
#include <opflow/core/base/diagnostics.hpp>

namespace opflow::opencl {
namespace {

/// What the planners need to know of a kernel.
struct Workload {
  explicit Workload(const KernelJob& job) : job(job) {}

  const KernelJob& job;
  std::vector<Level> levels = product_levels(job.kernel);
  int products = count_products(levels);
  int rows = point_count(product_rows(job.kernel), job.element);
  int grid_products = std::max(count_grid_products(job.kernel), 1);
  bool has_grids = uses_grids(job.kernel);
  /// Rows cannot be computed in passes if anything needs all rows of a product.
  bool is_divisible =
      levels.size() == 1 && levels[0].own_products.empty() && job.kernel.extent == product_rows(job.kernel);

  /// A level's products are needed until the next level has its own.
  int most_live_products() const {
    int most = count_products(std::span(levels).first(1));
    for (std::size_t i = 1; i < levels.size(); ++i)
      most = std::max(most, count_products(std::span(levels).subspan(i - 1, 2)));
    return most;
  }

  /// Whether a flux calls a subroutine, such as a division, away from the boundary.
  bool has_slow_flux() const {
    if (levels.empty()) return false;
    const kernel::Graph& graph = job.kernel.graph;
    const auto is_boundary_state = [&](Id id) { return graph.chooses_by_face(id); };
    return std::ranges::any_of(
        graph.cone(levels[0].operands_on(Extent::FaceNode), is_boundary_state),
        [&](Id id) { return graph[id].extent == Extent::FaceNode && graph[id].is_slow_function(); });
  }

  /// The values that it reads of the neighbour at a face node.
  int traces() const {
    const kernel::Graph& graph = job.kernel.graph;
    return static_cast<int>(std::ranges::count_if(graph.cone(job.kernel.roots()), [&](Id id) {
      return graph[id].kind == Kind::Exterior && graph[id].extent == Extent::FaceNode;
    }));
  }

  /// The local memory that a work-item needs for folds, reductions and own products, at most.
  int exchanged_bytes() const {
    constexpr int kFoldBytes = 24, kTreeBytes = 32;
    const auto reduces = [](const kernel::Kernel::Output& output) {
      return output.reduction && !is_flag(*output.reduction);
    };
    int most = 0;
    for (const Level& level : levels)
      most = std::max(most,
                      static_cast<int>(level.own_operands(job.kernel.graph).size()) * size_of(job.precision));
    const bool folds = std::ranges::any_of(levels, [](const Level& level) { return !level.folds.empty(); });
    return most + folds * kFoldBytes + std::ranges::any_of(job.kernel.outputs, reduces) * kTreeBytes;
  }

  /// How many values a work-item puts in local memory at once, at most.
  int shared_operands() const {
    std::size_t on_volume = count_grid_products(job.kernel), on_face = on_volume, own = 0;
    for (const Level& level : levels) {
      for (const auto& [extent, terms] : level.terms) {
        std::size_t& widest = on_faces(extent) ? on_face : on_volume;
        widest = std::max(widest, operands_of(terms).size());
      }
      own = std::max(own, level.own_operands(job.kernel.graph).size());
    }
    return static_cast<int>(on_volume + on_face + own);
  }
};

/// OpenCL does not tell how many vector registers a core has. AVX-512 has 32, and older x86 has 16.
Plan plan_lanes(const KernelJob& job, const DeviceTraits& device) {
  return {.on_faces = {.slow_first = true},
          .registers = device.vector_bytes >= 64 ? 32 : 16,
          .prefetches = job.is_large,
          .streams = job.is_large};
}

/// The smallest team, which loads least for each multiply-add, whose sums fit in registers. The group's
/// operands may fill half of local memory. Matrices are staged there too, since L1 would not keep them.
Plan plan_tiles(const Workload& work, const DeviceTraits& device) {
  constexpr int kLargestTeam = 64, kMostSums = 40, kMostSumsOnGrids = 24, kPadding = 9;
  const int local_bytes = static_cast<int>(device.local_bytes);
  const int fitting = local_bytes / 2 / ((work.shared_operands() + kPadding) * size_of(work.job.precision));
  const int group = std::bit_floor<unsigned>(
      std::min({device.is_gpu ? 128 : 16, device.max_group_size, std::max(fitting, 1)}));

  int team = std::min(kSmallestTeam, group);
  while (team < std::min(kLargestTeam, group) && divide_up(work.rows, team) * work.products > kMostSums)
    team *= 2;
  return {.mapping = MappingKind::Tiles,
          .team = {team, group / team},
          .chunk_steps = std::clamp(kMostSumsOnGrids / work.grid_products, 1, 4),
          .in_registers = device.is_gpu,
          .batch = 3,
          .staging_bytes = local_bytes / 6};
}

// The model for `mma`. A stage waits for memory, so it wants many warps on a multiprocessor. But a few
// spilled words can cost a quarter of the rate, so it gets the most warps whose share of the registers holds
// its needs.

/// Of each of a multiprocessor's four schedulers, in words of 32 bits.
constexpr int kRegisterFile = 16384, kMostRegisters = 255, kRegisterGranule = 8;
/// More warps than these would leave no room for sums.
constexpr int kMostWarps = 4;
constexpr int kWordsInReal = 2;
/// Beside the sums: addresses, the metric and one step's operands; and what a slow function's call keeps.
constexpr int kWorkingWords = 80, kSubroutineWords = 28;
/// So many unrolled steps keep enough loads in flight. More only lengthen the code.
constexpr int kLongestUnroll = 5;

constexpr int share_of_registers(int warps) {
  return std::min(kRegisterFile / (warps * kWarp) / kRegisterGranule * kRegisterGranule, kMostRegisters);
}

/// The share of the most warps that holds so many words.
int share_for(int words) {
  int warps = kMostWarps;
  while (share_of_registers(warps) < std::min(words, kMostRegisters)) --warps;
  return share_of_registers(warps);
}

/// How many tiles of rows so many products can hold in one part of the largest share.
int tiles_within(int parts, int products) {
  return std::max(kMostRegisters / parts / (products * kMmaRows / kMmaTeam * kWordsInReal), 1);
}

bool suits_mma(const Workload& work, int warps) {
  constexpr int kMostSums = 100;  // With more, spilling costs more than the matrix units gain.
  return !work.levels.empty() &&
         (work.is_divisible ||
          work.most_live_products() * divide_up(work.rows, kMmaTeam * warps) <= kMostSums);
}

constexpr int kMostWarpsInGroup = 8;

/// How many warps should share the elements. To exchange operands costs about a quarter of the rate, which
/// pays only if one warp has no room for its sums, or for them and the traces of a face.
int wanted_warps(const Workload& work) {
  constexpr int kMostTraces = 12;
  if (!suits_mma(work, 1)) return kMostWarpsInGroup;
  if (work.has_grids) return 1;
  const int tiles_in_pass = tiles_within(2, std::max(work.products, 1));
  // With room for one tile alone, each tile would take a pass, and compute the flux again.
  if (work.has_slow_flux() && tiles_in_pass == 1) return kMostWarpsInGroup;
  // The rest gains less than it does to run beside a few curved elements, which have one warp.
  if (work.job.has_few_curved) return 1;
  if (work.traces() > kMostTraces) return kMostWarpsInGroup;
  // A quick flux is mostly loads, which a second pass would repeat and a second warp shares. With more rows
  // than these the products outweigh them.
  constexpr int kMostRows = 128;
  const bool takes_passes = work.is_divisible && work.rows > tiles_in_pass * kMmaRows;
  return takes_passes && work.rows <= kMostRows && work.traces() > 0 && !work.has_slow_flux() ? 2 : 1;
}

/// At most `wanted`, with equal shares of the tiles, and with room in local memory for a step's operands.
int fit_warps(int wanted, const Workload& work, const DeviceTraits& device) {
  const int tiles = divide_up(work.rows, kMmaRows);
  const int bytes = work.shared_operands() * size_of(work.job.precision) + work.exchanged_bytes();
  const int room = static_cast<int>(device.local_bytes) / (std::max(bytes, 1) * kWarp) - 1;
  const int most = std::max(std::min({wanted, kMostWarpsInGroup, room, device.max_group_size / kWarp}), 1);
  return divide_up(tiles, divide_up(tiles, most));
}

/// For the operands of a whole sweep. It leaves room for several groups on a multiprocessor. A sweep over a
/// grid has others inside it, so there they go step by step.
int room_for_sweep(const Workload& work, const DeviceTraits& device, int warps) {
  const int local = static_cast<int>(device.local_bytes);
  return work.has_grids ? 0 : std::min(local * 5 / 12, local - work.exchanged_bytes() * warps * kWarp);
}

Plan plan_mma(const Workload& work, const DeviceTraits& device, int warps) {
  const ReferenceElement& element = work.job.element;
  const int products = std::max(work.products, 1), tiles = divide_up(work.rows, kMmaRows * warps);
  const int steps_in_tile = kMmaRows / kMmaTeam;
  const bool is_slow = work.has_slow_flux();
  // A group has only the warps of eight elements, since it holds its registers until its last warp ends.
  // Taking a whole face each, members never idle at the end of one; but their loads scatter more, which only
  // a slow flux repays. Sums on nodes may fill half of the registers, and those on a grid a third.
  Plan plan{.mapping = MappingKind::Mma,
            .team = {.size = kMmaTeam * warps,
                     .teams_per_group = kWarp / kMmaTeam,
                     .by_face = is_slow && element.faces == kMmaTeam && !work.has_grids && warps == 1,
                     .chunk_multiple = steps_in_tile,
                     .warps = warps},
            .passes = work.is_divisible ? divide_up(tiles, tiles_within(2, products)) : 1,
            .chunk_steps = steps_in_tile * std::min(tiles_within(3, work.grid_products), warps == 1 ? 3 : 1),
            .staging_bytes = room_for_sweep(work, device, warps)};
  if (!device.has_mma) return plan;
  plan.matrix_units = plan.in_registers = true;

  const int sum_words = kWordsInReal * products * steps_in_tile * divide_up(tiles, plan.passes);
  const int needed = sum_words + kWorkingWords + (is_slow ? kSubroutineWords : 0);
  plan.registers = share_for(work.has_grids ? kMostRegisters : needed);

  // A step reads about two values for each product: the two sides of a face, or the operands of an update.
  const int step_words = 2 * kWordsInReal * products;
  plan.batch = std::clamp((plan.registers - sum_words) / step_words, 1, kLongestUnroll);
  if (work.has_grids) return plan;

  // With the fewest warps, none is left to hide a wait, so each hides its own by loading ahead.
  const bool is_alone = plan.registers == kMostRegisters, has_room = plan.registers - needed >= step_words;
  const int steps = divide_up(element.nodes, plan.team.size);
  if (warps > 1) {
    plan.on_nodes = {steps};
    plan.on_faces.load_ahead = !is_slow;
    return plan;
  }
  plan.on_nodes = {is_slow && steps <= kLongestUnroll ? steps : 1, is_alone};
  // Loads do not move across a subroutine's call. They are started ahead by hand, or else in pairs of steps.
  plan.on_faces = !is_slow               ? Pace{element.nodes_per_face, is_alone}
                  : is_alone || has_room ? Pace{.load_ahead = true}
                                         : Pace{.unroll = 2};
  return plan;
}

// The model for lines shares out the registers in the same way.

/// Beside a line's values: addresses, the metric and the flux on one face.
constexpr int kLineWords = 76, kWordBytes = 4;

/// What a member holds at once: a line of operands or of products, and the neighbours at its ends. A prism's
/// member also holds most of what its layers have given.
int reals_on_line(const LinePass& pass, const KernelJob& job) {
  const kernel::Graph& graph = job.kernel.graph;
  std::size_t most = 0;
  for (const LineSweep& sweep : pass.sweeps) {
    const std::vector<Id> on_faces = operands_on(Extent::FaceNode, graph, sweep.products);
    const std::size_t from_layers =
        job.element.shape.is_tensor() ? 0 : sweep.products.size() * job.element.order;
    most = std::max(most, from_layers +
                              std::max(pass.staged.size(), sweep.products.size()) * (job.element.order + 1) +
                              2 * traces_under(Kind::Exterior, graph, on_faces).size());
  }
  return static_cast<int>(most);
}

/// The teams of the fewest warps that they fill well. Small groups wait least at barriers, and leave room for
/// the cache.
int fill_warps(int team, int most_teams) {
  constexpr double kWellFilled = 0.75;
  for (int items = kWarp;; items += kWarp)
    if (const int teams = items / team; teams >= most_teams || teams * team >= kWellFilled * items)
      return std::min(teams, most_teams);
}

/// OPFLOW_PLAN replaces choices, as in "registers=168 batch=2", so that a planner's can be measured against
/// others.
void apply_overrides(Plan& plan, const Workload& work) {
  const char* text = std::getenv("OPFLOW_PLAN");
  std::istringstream words(text ? text : "");
  std::string name;
  for (int value = 0; std::getline(words >> std::ws, name, '=');) {
    std::vector<std::string> known;
    const auto offer = [&](const char* key, auto& choice, int least) {
      if (known.emplace_back(key) == name) choice = std::max(value, least);
    };
    const bool has_value = static_cast<bool>(words >> value);
    offer("passes", plan.passes, 1);
    offer("chunk_steps", plan.chunk_steps, 1);
    offer("in_registers", plan.in_registers, 0);
    offer("batch", plan.batch, 1);
    offer("node_unroll", plan.on_nodes.unroll, 1);
    offer("node_ahead", plan.on_nodes.load_ahead, 0);
    offer("face_unroll", plan.on_faces.unroll, 1);
    offer("face_ahead", plan.on_faces.load_ahead, 0);
    offer("registers", plan.registers, 3);
    offer("staging_bytes", plan.staging_bytes, 0);
    offer("stage_inputs", plan.staging.inputs, 0);
    offer("stage_slow", plan.staging.slow, 0);
    offer("stage_faces", plan.staging.slow_on_faces, 0);
    offer("stage_costly", plan.staging.costly, 0);
    offer("slots", plan.staging.most_slots, 1);
    offer("neighbours_ahead", plan.neighbours_ahead, 0);
    offer("skewed", plan.skewed, 0);
    offer("prefetches", plan.prefetches, 0);
    offer("slow_first", plan.on_faces.slow_first, 0);
    offer("streams", plan.streams, 0);
    offer("joins_groups", plan.joins_groups, 0);
    offer("warps", plan.most_warps, 1);
    offer("teams", plan.team.teams_per_group, 1);
    if (!has_value || std::ranges::count(known, name) == 0)
      throw InputError("OPFLOW_PLAN", "'" + name + "' is not a choice with a whole number, as in batch=2",
                       suggest(name, known));
  }
  plan.passes = work.is_divisible ? std::min(plan.passes, divide_up(work.rows, 2 * plan.team.size)) : 1;
}

std::optional<Plan> plan_lines_in_teams(MappingKind mapping, const FactoredKernel& kernel,
                                        const Workload& work, const DeviceTraits& device) {
  constexpr int kBanks = 32, kLargestGroup = 256;
  const KernelJob& job = work.job;
  const int team = kernel.lines(), length = kernel.sizes.back(), real_bytes = size_of(job.precision);
  const int room = static_cast<int>(device.local_bytes) / real_bytes,
            beside = team * work.exchanged_bytes() / real_bytes;
  Plan plan{.mapping = mapping,
            .team = {.size = team, .teams_per_group = 0, .by_plane = true},
            .in_registers = device.is_gpu,
            .batch = length,
            .on_nodes = {length},
            .on_faces = {2},
            .staging = {.in_team = true,
                        .inputs = true,
                        .slow = true,
                        // The slots cost plain fluxes more than they save.
                        .costly = has_partners(job.kernel),
                        .most_slots = (room - beside - kBanks) / job.element.nodes},
            .neighbours_ahead = work.has_slow_flux(),
            .skewed = length % 2 == 0,
            .prefetches = device.has_mma};
  plan.joins_groups = job.is_small;
  apply_overrides(plan, work);

  int memory = job.element.shape.is_tensor() ? Planes::room(job.kernel, job.element)
                                             : room_for_layers(kernel, work.levels);
  int reals = 0;
  for (const std::vector<LinePass>& passes : schedule_lines(kernel, job, work.levels, plan.staging))
    for (const LinePass& pass : passes) {
      memory = std::max(memory, pass.slot_count * job.element.nodes);
      reals = std::max(reals, reals_on_line(pass, job));
    }
  // Teams that share a warp go through the banks of local memory in turn.
  plan.team_memory = round_up(std::max(memory, 1) - team % kBanks, kBanks) + team % kBanks;

  const int most_teams =
      std::min(room / (plan.team_memory + beside), std::min(device.max_group_size, kLargestGroup) / team);
  if (most_teams == 0) return std::nullopt;
  int& teams = plan.team.teams_per_group;
  teams = teams > 0 ? std::min(teams, most_teams) : fill_warps(team, most_teams);
  if (device.has_mma && plan.registers == 0)
    plan.registers =
        share_for(work.has_grids ? kMostRegisters : reals * real_bytes / kWordBytes + kLineWords);
  return plan;
}

}  // namespace

Plan plan_kernel(MappingKind mapping, const KernelJob& job, const DeviceTraits& device) {
  const Workload work(job);
  Plan asked{.most_warps = wanted_warps(work)};
  apply_overrides(asked, work);
  const int warps = fit_warps(asked.most_warps, work, device);
  Plan plan = mapping == MappingKind::Lanes                           ? plan_lanes(job, device)
              : mapping == MappingKind::Mma && suits_mma(work, warps) ? plan_mma(work, device, warps)
                                                                      : plan_tiles(work, device);
  // A joined kernel has the registers of the curved group, which would halve the warps of a light one.
  plan.joins_groups = job.is_small || (job.has_few_curved && plan.registers > share_of_registers(kMostWarps));
  apply_overrides(plan, work);
  return plan;
}

std::optional<Plan> plan_lines(MappingKind mapping, const FactoredKernel& kernel, const KernelJob& job,
                               const DeviceTraits& device) {
  const Workload work(job);
  if (mapping != MappingKind::Lanes) return plan_lines_in_teams(mapping, kernel, work, device);
  // The tiles of rows in `lanes` leave out most zeros of a prism's matrices.
  if (!job.element.shape.is_tensor()) return std::nullopt;
  Plan plan{.team = {.by_plane = true},
            .on_nodes = {2},
            .on_faces = {.slow_first = true},
            .staging = {.slow = true, .slow_on_faces = true, .costly = true},
            .prefetches = job.is_large,
            .streams = job.is_large};
  apply_overrides(plan, work);
  return plan;
}

}  // namespace opflow::opencl
