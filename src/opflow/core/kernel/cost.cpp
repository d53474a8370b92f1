#include <opflow/core/kernel/cost.hpp>

#include <algorithm>

namespace opflow::kernel {
namespace {

constexpr int kLinkBytes = 4;

double nonzeros_in_row(const Matrix& matrix) {
  return static_cast<double>(std::ssize(matrix.values) - std::ranges::count(matrix.values, 0.0)) /
         matrix.rows;
}

}  // namespace

Cost cost(const Kernel& kernel, const ReferenceElement& element, std::int64_t elements) {
  const auto count = static_cast<double>(elements);
  const auto places = [&](Extent extent) {
    return extent == Extent::Uniform ? 1 : count * points(extent, element);
  };
  const Graph& graph = kernel.graph;
  Cost total;
  bool reads_neighbours = false;
  for (const Id id : graph.cone(kernel.roots())) {
    const Value& value = graph[id];
    reads_neighbours = reads_neighbours || value.kind == Kind::Exterior;
    if (value.kind == Kind::Part && graph.definition(value.operands[0]).source != Source::Number)
      total.bytes += places(value.extent) * size_of(value.dtype);
    if (value.kind == Kind::Apply && is_real(value.dtype) && !value.is(Function::Where))
      total.flops += places(value.extent);
    if (value.kind == Kind::Product)
      for (const int matrix : value.matrices)
        total.flops += 2 * places(value.extent) * nonzeros_in_row(*graph.matrix(matrix).entries);
    if (value.kind == Kind::OwnProduct) total.flops += 2 * places(Extent::NodePair);
    if (value.kind == Kind::Fold && is_real(value.dtype)) total.flops += places(value.folded());
  }
  if (reads_neighbours) total.bytes += places(Extent::Face) * kLinkBytes;
  for (const auto& [type, values, reduction] : kernel.outputs) {
    total.bytes += places(type.extent) * type.components * size_of(type.dtype);
    if (reduction && is_real(type.dtype)) total.flops += places(kernel.extent) * type.components;
  }
  return total;
}

}  // namespace opflow::kernel
