// From a nest to launches. None of this depends on dtypes or on a device.
#pragma once

#include <opflow/arrays/loop/nest.hpp>

namespace opflow::loop {

struct Launch {
  Stretch statements;
  /// How many loops around them run on the host.
  std::size_t depth = 0;
  code::GroupShape shape{1, 1, 1};
  /// In the parameters.
  std::array<Expr, 3> groups{1, 1, 1};
  /// The axes that its statements use, and the positions along them.
  std::vector<LoopTag> axes;
  Set positions;
};

/// A launch, or else a loop on the host.
struct Step {
  std::optional<std::size_t> launch;
  std::string index;
  Expr first = 0;
  Expr last = 0;
  std::vector<Step> body;
};

struct Schedule {
  /// Throws an InputError if the transformations change what the kernel computes, or cannot be carried out.
  explicit Schedule(const Nest& original);

  /// Positions on hardware axes have replaced the loops on them. Each temporary has a memory, and an axis for
  /// each loop that needs a copy of it. Prefetches and barriers are statements.
  Nest nest;
  std::vector<Launch> launches;
  std::vector<Step> steps;
};

// The passes, in their order.

/// For each temporary, the loops in each of whose iterations it is a new one.
using Scopes = std::map<std::string, Names>;
Scopes find_scopes(const Nest& nest);

/// `nest` has only its sequential loops left.
void check_order(const Nest& nest, const Scopes& scopes);
void place_temporaries(Nest& nest, const Scopes& scopes, const std::vector<Launch>& launches);
void map_to_hardware(Nest& nest, std::vector<Launch>& launches);
void add_prefetches(Nest& nest, const std::vector<Launch>& launches);

struct NewBarrier {
  /// Of the statement that follows it.
  std::size_t position;
  std::size_t depth;
  Statement::Kind kind;
};
/// Those that order different groups, or else those that order the work-items of one group.
std::vector<NewBarrier> missing_barriers(const Nest& nest, const Launch& launch, bool between_groups);

/// All points of the statements that are no barriers.
Set domain_of(const Nest& nest, Stretch stretch);

}  // namespace opflow::loop
