#include <opflow/core/kernel/kernel.hpp>

namespace opflow::kernel {

std::vector<Id> Kernel::roots() const {
  std::vector<Id> all;
  for (const Output& output : outputs) all.insert(all.end(), output.values.begin(), output.values.end());
  return all;
}

std::optional<Id> Kernel::find_straight() const {
  for (Id id = 0; id < graph.size(); ++id)
    if (graph[id].kind == Kind::Straight) return id;
  return std::nullopt;
}

Kernel Kernel::for_group(bool curved) const {
  Kernel settled = *this;
  if (const auto question = find_straight()) {
    const Id answer = settled.graph.constant(curved ? 0.0 : 1.0, DType::Bool);
    for (Output& output : settled.outputs)
      output.values = settled.graph.substitute(output.values, {{*question, answer}});
  }
  return settled;
}

std::vector<bool> Kernel::overwritable() const {
  std::vector<Id> read_elsewhere;
  for (const Id id : graph.cone(roots()))
    if (const Value& value = graph[id]; value.locality() != Locality::SamePoint)
      read_elsewhere.insert(read_elsewhere.end(), value.operands.begin(), value.operands.end());

  std::vector<bool> allowed;
  allowed.reserve(inputs.size());
  // On a grid, work-items without a point of their own read the last one.
  for (const Id input : inputs)
    allowed.push_back(extent != Extent::Uniform && degree_of(extent) == 0 && graph[input].extent == extent);
  for (const Id id : graph.cone(read_elsewhere))
    if (graph[id].kind == Kind::Array) allowed[graph[id].index] = false;
  return allowed;
}

}  // namespace opflow::kernel
