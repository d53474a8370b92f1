// A small launch leaves most of a GPU idle, and a queue starts the next only once it has ended. Joined,
// several take the time of the longest.
#pragma once

#include <opflow/scheduler/processor.hpp>

namespace opflow::opencl {

/// One procedure whose work-groups run these. They have one group shape, groups along one axis, and no
/// subroutines.
code::Procedure side_by_side(std::vector<code::Procedure> procedures);

/// What launches such a procedure.
class JoinedLaunch {
 public:
  explicit JoinedLaunch(std::size_t procedures) : has_bounds_(procedures > 1) {}

  /// The launch of the next procedure.
  void add(int work_groups, std::span<const Loaded::Argument> own);

  Loaded::Groups groups{0, 1, 1};
  std::vector<Loaded::Argument> arguments;

 private:
  bool has_bounds_;
};

}  // namespace opflow::opencl
