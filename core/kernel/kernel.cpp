#include <opflow/core/kernel/kernel.hpp>

#include <algorithm>

namespace opflow::kernel {
namespace {

/// Replaces each value for which `simpler` gives another.
void rewrite(Kernel& kernel, const std::function<std::optional<Id>(const Value&)>& simpler) {
  std::map<Id, Id> replacements;
  for (const Id id : kernel.graph.cone(kernel.roots()))
    if (const auto other = simpler(Value(kernel.graph[id])); other && *other != id) replacements[id] = *other;
  if (replacements.empty()) return;
  for (Kernel::Output& output : kernel.outputs)
    output.values = kernel.graph.substitute(output.values, replacements);
}

bool is_zero(const Matrix& matrix) {
  return std::ranges::all_of(matrix.values, [](double entry) { return entry == 0; });
}

/// As a column, if the matrix has no other entries.
std::optional<Matrix> diagonal_of(const Matrix& matrix) {
  if (matrix.rows != matrix.columns) return std::nullopt;
  Matrix diagonal(matrix.rows, 1);
  for (int row = 0; row < matrix.rows; ++row) {
    for (int column = 0; column < matrix.columns; ++column)
      if (column != row && matrix(row, column) != 0) return std::nullopt;
    diagonal(row, 0) = matrix(row, row);
  }
  return diagonal;
}

/// Without its zero matrices. A diagonal one needs no other node's value, and becomes a table.
Id settled_product(Graph& graph, Value product, const ReferenceElement& element) {
  for (std::size_t i = 0; i < product.operands.size(); ++i)
    if (is_zero(graph.settle_matrix(product.matrices[i], element)))
      product.operands[i] = graph.constant(0.0, product.dtype);
  const ElementMatrix first = graph.matrix(product.matrices[0]);
  const bool is_square = product.extent == Extent::Node && first.extent == Extent::Node;
  const auto diagonal =
      is_square && product.operands.size() == 1 ? diagonal_of(*first.entries) : std::nullopt;
  if (!diagonal || is_zero(*diagonal)) return graph.insert(std::move(product));
  if (*diagonal == Matrix(element.nodes, 1, 1.0)) return product.operands[0];
  const int table =
      graph.add_matrix({"diagonal of " + first.name, Extent::Node, {}, std::make_shared<Matrix>(*diagonal)});
  return graph.multiply(
      graph.insert(
          {.kind = Kind::Table, .dtype = product.dtype, .extent = Extent::Node, .matrices = {table}}),
      product.operands[0]);
}

/// Those that have the array which a value reads.
Groups holders(const Graph& graph, const Value& value) {
  if (value.kind == Kind::OwnProduct) return holders(graph, graph[value.operands[0]]);
  return value.kind == Kind::Part ? graph.definition(value.operands[0]).type.groups : kAllGroups;
}

}  // namespace

std::vector<Id> Kernel::roots() const {
  std::vector<Id> all;
  for (const Output& output : outputs) all.insert(all.end(), output.values.begin(), output.values.end());
  return all;
}

bool Kernel::tells_curved_apart(int block) const {
  return std::ranges::any_of(graph.cone(roots()), [&](Id id) {
    const int groups = graph[id].kind == Kind::InGroups ? graph[id].index : holders(graph, graph[id]);
    const auto holds = [&](bool curved) { return (groups & group_of(block, curved)) != 0; };
    return holds(true) != holds(false);
  });
}

Kernel Kernel::for_group(int block, bool curved, const ReferenceElement& element) const {
  Kernel settled = *this;
  Graph& own = settled.graph;
  // The tests go first, so that no matrix is built for a branch that the group does not take.
  rewrite(settled, [&](const Value& value) -> std::optional<Id> {
    const Groups group = group_of(block, curved);
    if (value.kind == Kind::InGroups) return own.constant(value.index & group ? 1.0 : 0.0, DType::Bool);
    // A branch may be stored by an earlier kernel than its test, and so be computed for groups without its
    // data.
    return holders(own, value) & group ? std::nullopt : std::optional(own.constant(0.0, value.dtype));
  });
  // Loops over vertices, faces and nodes run to the most that any shape has.
  rewrite(settled, [&](const Value& value) -> std::optional<Id> {
    if (value.kind == Kind::Product) return settled_product(own, value, element);
    if (value.kind == Kind::Partner) own.settle_matrix(value.matrices[0], element);
    const bool is_missing =
        (value.kind == Kind::Table && value.index >= own.settle_matrix(value.matrices[0], element).columns) ||
        (value.kind == Kind::At && value.index >= point_count(own[value.operands[0]].extent, element));
    return is_missing ? std::optional(own.constant(0.0, value.dtype)) : std::nullopt;
  });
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
