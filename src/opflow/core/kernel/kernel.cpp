#include <opflow/core/kernel/kernel.hpp>

namespace opflow::kernel {

std::vector<Id> Kernel::roots() const {
  std::vector<Id> all;
  for (const Output& output : outputs) all.insert(all.end(), output.values.begin(), output.values.end());
  return all;
}

std::vector<bool> Kernel::overwritable() const {
  std::vector<Id> read_elsewhere;
  for (const Id id : graph.cone(roots()))
    if (const Value& value = graph[id]; value.is_trace() || value.kind == Kind::Product)
      read_elsewhere.insert(read_elsewhere.end(), value.operands.begin(), value.operands.end());

  std::vector<bool> allowed;
  allowed.reserve(inputs.size());
  for (const Id input : inputs) allowed.push_back(extent != Extent::Uniform && graph[input].extent == extent);
  for (const Id id : graph.cone(read_elsewhere))
    if (graph[id].kind == Kind::Array) allowed[graph[id].index] = false;
  return allowed;
}

}  // namespace opflow::kernel
