#include <opflow/core/compile/resampling.hpp>

#include <fmt/core.h>

#include <opflow/core/element/grids.hpp>

namespace opflow {
namespace {

bool is_nodal(Extent extent) { return within(Extent::Node, extent) || within(Extent::FaceNode, extent); }

const Matrix& interpolation(const ReferenceElement& element, Extent grid) {
  return on_faces(grid) ? face_grid(element, degree_of(grid)).interpolation
                        : volume_grid(element, degree_of(grid)).interpolation;
}

Id interpolate_table(Workspace& graph, const Value& table, Extent grid) {
  const kernel::ElementMatrix nodal = graph.matrix(table.matrices[0]);
  const Matrix& weights = interpolation(graph.element(), grid);
  Matrix rows(point_count(grid, graph.element()), nodal.entries->columns);
  for (int row = 0; row < rows.rows; ++row)
    for (int column = 0; column < rows.columns; ++column)
      for (int i = 0; i < weights.columns; ++i)
        rows(row, column) += weights(row % weights.rows, i) *
                             (*nodal.entries)(row / weights.rows * weights.columns + i, column);
  return graph.table(fmt::format("{} at degree {}", nodal.name, degree_of(grid)), grid, rows, table.index);
}

}  // namespace

Id interpolate(Workspace& graph, Id id, Extent grid) {
  const Value value = graph[id];
  if (!is_nodal(value.extent)) return id;
  if (value.kind == Kind::Table) return interpolate_table(graph, value, grid);

  const bool faces = on_faces(grid);
  const int matrix =
      graph.matrix_over(faces ? Extent::FaceNode : Extent::Node,
                        fmt::format("{}interpolation {}", faces ? "face " : "", degree_of(grid)),
                        interpolation(graph.element(), grid));
  Id result = graph.product({{matrix, graph.convert(id, graph.precision())}}, grid);
  if (!is_real(value.dtype)) result = graph.apply(Function::Floor, {graph.add(result, graph.real(0.5))});
  return graph.convert(result, value.dtype);
}

/// Such a sum is a polynomial, so one interpolation does for all its terms.
bool Resampling::is_sum_of_operators(Id root) {
  const auto below = [&](Id id) {
    return graph_[id].is_pointwise() ? graph_[id].operands : std::vector<Id>();
  };
  return memoised(sums_, root, below, [&](Id id) {
    const Value& value = graph_[id];
    return (value.spans_element() && value.extent == Extent::Node) ||
           graph_.combines(value, [&](Id term) { return sums_.at(term); });
  });
}

Id Resampling::operator()(Id root, Extent grid) {
  auto& pushed = pushed_[grid];
  const auto is_leaf = [&](Id id) {
    const Value& value = graph_[id];
    // Below the conversion, the interpolant would be rounded to the narrower dtype.
    const bool widens = value.kind == Kind::Convert && value.dtype == graph_.precision() &&
                        !graph_[value.operands[0]].is_pointwise();
    return !value.is_pointwise() || !is_nodal(value.extent) || widens || is_sum_of_operators(id);
  };
  const auto below = [&](Id id) { return is_leaf(id) ? std::vector<Id>() : graph_[id].operands; };
  return memoised(pushed, root, below, [&](Id id) {
    if (!is_leaf(id)) return graph_.rebuilt(id, pushed);
    const std::optional<Id> exact = graph_.geometry_on(grid, id);
    return exact ? *exact : interpolate(graph_, id, grid);
  });
}

}  // namespace opflow
