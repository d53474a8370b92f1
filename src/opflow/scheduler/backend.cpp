#include <opflow/scheduler/backend.hpp>

namespace opflow {

std::vector<ElementGroup> group_elements(const Mesh& mesh) {
  constexpr std::int64_t kMultiple = 64;
  const auto all = static_cast<std::int32_t>(mesh.element_count());
  const auto curved = static_cast<std::int32_t>(
      std::min<std::int64_t>((mesh.curved_count() + kMultiple - 1) / kMultiple * kMultiple, all));
  std::vector<ElementGroup> groups{{0, curved, true}, {curved, all}};
  std::erase_if(groups, [](const ElementGroup& group) { return group.first == group.end; });
  return groups;
}

std::vector<GroupedKernel> split_by_group(const kernel::Kernel& kernel, const Space& space) {
  if (kernel.extent == kernel::Extent::Uniform) return {{kernel, {{0, 1}}}};
  if (kernel.elements) return {{kernel, {{0, kernel.elements}}}};
  if (!kernel.find_straight()) return {{kernel, space.groups}};
  std::vector<GroupedKernel> variants;
  for (const bool curved : {true, false}) {
    std::vector<ElementGroup> groups = space.groups;
    std::erase_if(groups, [&](const ElementGroup& group) { return group.curved != curved; });
    if (!groups.empty()) variants.push_back({kernel.for_group(curved), groups});
  }
  return variants;
}

double Interval::now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::future<Interval> Backend::launch_timed(const Launch& one, std::span<const Binding> bindings) {
  mark()->wait();
  const double start = Interval::now();
  launch({&one, 1}, bindings);
  mark()->wait();
  std::promise<Interval> time;
  time.set_value({start, Interval::now()});
  return time.get_future();
}

}  // namespace opflow
