#include <opflow/backends/opencl/levels.hpp>

#include <algorithm>

namespace opflow::opencl {
namespace {

std::vector<int> distinct(const std::vector<ProductTerm>& terms, int ProductTerm::* member) {
  std::vector<int> found;
  for (const ProductTerm& term : terms)
    if (std::ranges::count(found, term.*member) == 0) found.push_back(term.*member);
  return found;
}

void add(Level& level, const kernel::Graph& graph, Id id) {
  const kernel::Value& value = graph[id];
  if (value.kind == Kind::OwnProduct) level.own_products.push_back(id);
  if (value.kind == Kind::Fold) level.folds.push_back(id);
  if (value.kind != Kind::Product) return;
  level.products.push_back(id);
  for (std::size_t i = 0; i < value.operands.size(); ++i)
    level.terms[graph.matrix(value.matrices[i]).extent].push_back({id, value.matrices[i], value.operands[i]});
}

}  // namespace

std::vector<Id> Level::operands_on(Extent extent) const {
  return terms.contains(extent) ? operands_of(terms.at(extent)) : std::vector<Id>();
}

std::vector<Id> Level::own_operands(const kernel::Graph& graph) const {
  std::vector<ProductTerm> all;
  for (const Id id : own_products)
    for (const Id vector : std::span(graph[id].operands).subspan(1)) all.push_back({id, 0, vector});
  return operands_of(all);
}

std::vector<Level> product_levels(const kernel::Kernel& kernel) {
  const kernel::Graph& graph = kernel.graph;
  std::vector<Level> levels;
  std::vector<std::size_t> depth(graph.size());
  for (const Id id : graph.cone(kernel.roots())) {
    for (const Id operand : graph[id].operands) depth[id] = std::max(depth[id], depth[operand]);
    if (!graph[id].spans_element() || degree_of(graph[id].extent)) continue;
    levels.resize(std::max(levels.size(), ++depth[id]));
    add(levels[depth[id] - 1], graph, id);
  }
  return levels;
}

Level products_under(const kernel::Graph& graph, const std::vector<Id>& roots) {
  Level level;
  for (const Id id : graph.cone(roots, [&](Id id) { return !graph[id].is_pointwise(); }))
    add(level, graph, id);
  return level;
}

Extent product_rows(const kernel::Kernel& kernel) {
  const auto is_onto_faces = [&](Id id) {
    return kernel.graph[id].kind == Kind::Product && kernel.graph[id].extent == Extent::FaceNode;
  };
  return std::ranges::any_of(kernel.roots(), is_onto_faces) ? Extent::FaceNode : Extent::Node;
}

int count_products(std::span<const Level> levels) {
  int count = 0;
  for (const Level& level : levels)
    count += static_cast<int>(level.products.size() + level.own_products.size());
  return count;
}

int count_grid_products(const kernel::Kernel& kernel) {
  std::map<Extent, int> counts;
  int most = 0;
  for (const Id id : kernel.graph.cone(kernel.roots()))
    if (const kernel::Value& value = kernel.graph[id]; value.kind == Kind::Product && degree_of(value.extent))
      most = std::max(most, ++counts[value.extent]);
  return most;
}

bool uses_grids(const kernel::Kernel& kernel) {
  const kernel::Graph& graph = kernel.graph;
  const auto on_grid = [&](int matrix) { return degree_of(graph.matrix(matrix).extent) > 0; };
  return std::ranges::any_of(graph.cone(kernel.roots()), [&](Id id) {
    return degree_of(graph[id].kind == Kind::Fold ? graph[id].folded() : graph[id].extent) ||
           std::ranges::any_of(graph[id].matrices, on_grid);
  });
}

std::vector<Id> operands_of(const std::vector<ProductTerm>& terms) {
  return distinct(terms, &ProductTerm::operand);
}
std::vector<int> matrices_of(const std::vector<ProductTerm>& terms) {
  return distinct(terms, &ProductTerm::matrix);
}

}  // namespace opflow::opencl
