#include <opflow/backends/opencl/partners.hpp>

#include <algorithm>
#include <set>

namespace opflow::opencl {
namespace {

std::vector<Id> pointwise_cone(const kernel::Graph& graph, const std::vector<Id>& roots) {
  return graph.cone(roots, [&](Id id) { return !graph[id].is_pointwise(); });
}

}  // namespace

std::vector<Id> partners_under(const kernel::Graph& graph, const std::vector<Id>& roots) {
  std::vector<Id> partners = pointwise_cone(graph, roots);
  std::erase_if(partners, [&](Id id) { return graph[id].kind != Kind::Partner; });
  return partners;
}

std::vector<Id> one_sided_under(const kernel::Graph& graph, const std::vector<Id>& roots) {
  std::set<Id> two_sided;
  std::vector<Id> found = roots;
  const auto is_two_sided = [&](Id id) { return two_sided.contains(id); };
  for (const Id id : pointwise_cone(graph, roots)) {
    const kernel::Value& value = graph[id];
    if (value.kind != Kind::Partner &&
        !(value.is_pointwise() && std::ranges::any_of(value.operands, is_two_sided)))
      continue;
    two_sided.insert(id);
    for (const Id operand : value.operands)
      if (std::ranges::count(found, operand) == 0) found.push_back(operand);
  }
  std::erase_if(found, is_two_sided);
  return found;
}

bool keeps_partners_on_lines(const FactoredKernel& kernel) {
  const kernel::Graph& graph = kernel.kernel.graph;
  const std::vector<Id> roots = kernel.kernel.roots();
  std::map<Id, std::optional<int>> axes;  // Of the two-sided values.
  for (const Id id : graph.cone(roots)) {
    const kernel::Value& value = graph[id];
    for (const Id operand : value.operands) {
      if (!axes.contains(operand)) continue;
      if (value.is_pointwise() ? axes.emplace(id, axes.at(operand)).first->second != axes.at(operand)
                               : value.kind != Kind::Product || kernel.axis_of(id) != axes.at(operand))
        return false;
    }
    if (value.kind == Kind::Partner) axes[id] = kernel.axis_of(id);
  }
  return std::ranges::none_of(roots, [&](Id id) { return axes.contains(id); });
}

kernel::Kernel with_partners_as_products(kernel::Kernel kernel) {
  std::map<Id, Id> products;
  for (const Id id : kernel.graph.cone(kernel.roots()))
    if (kernel::Value value = kernel.graph[id]; value.kind == Kind::Partner) {
      value.kind = Kind::Product;
      products[id] = kernel.graph.insert(std::move(value));
    }
  for (kernel::Kernel::Output& output : kernel.outputs)
    output.values = kernel.graph.substitute(output.values, products);
  return kernel;
}

bool has_partners(const kernel::Kernel& kernel) {
  return std::ranges::any_of(kernel.graph.cone(kernel.roots()),
                             [&](kernel::Id id) { return kernel.graph[id].kind == kernel::Kind::Partner; });
}

}  // namespace opflow::opencl
