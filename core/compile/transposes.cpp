#include <opflow/core/compile/transposes.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/compile/resampling.hpp>
#include <opflow/core/element/grids.hpp>

namespace opflow {
namespace {

/// From the nodes of all faces to their grids. Padding has zeros.
Matrix face_interpolation(const ReferenceElement& element, Extent points) {
  const int degree = degree_of(points), nodes = element.nodes_per_face;
  Matrix whole(point_count(points, element), element.faces * nodes);
  for (int face = 0; face < element.faces; ++face) {
    const Matrix block =
        degree ? face_grid(element, degree).by_face[face].interpolation : identity_matrix(nodes);
    for (int point = 0; point < points_on_face(points, element, face); ++point)
      for (int i = 0; i < nodes; ++i) whole(face * block.rows + point, face * nodes + i) = block(point, i);
  }
  return whole;
}

Matrix scatter(const ReferenceElement& element, Extent points) {
  return transposed(face_interpolation(element, points) *
                    rows_on_faces(element, identity_matrix(element.nodes)));
}

/// A lift from any face grid is this matrix's transpose, times the interpolation's, times the weights. An
/// exact rule tells it.
Matrix before_interpolation(const ReferenceElement& element) {
  const int degree = 2 * element.order;
  const Extent grid = with_degree(Extent::FaceGrid, degree);
  const Matrix sampled = face_interpolation(element, grid);
  return solve_positive(transposed(sampled) * scale_rows(reference_weights(element, grid).values, sampled),
                        transposed(face_grid(element, degree).lift * sampled));
}

}  // namespace

int Transposes::scatter_matrix(Extent points) {
  return graph_.matrix_over(points, fmt::format("scatter {}", degree_of(points)),
                            [points](const ReferenceElement& element) { return scatter(element, points); });
}

/// A collocated element's lift is one, so its transpose is a trace.
std::optional<double> Transposes::multiple_of_scatter(int matrix) {
  const auto [known, is_new] = multiples_.try_emplace(matrix);
  if (!is_new) return known->second;
  std::optional<double> factor;
  for (const Target::Block& block : graph_.target().blocks) {
    const ReferenceElement& element = *block.element;
    const Matrix entries = *graph_.matrix(matrix).entries_for(element);
    if (entries.values.empty()) return std::nullopt;
    if (!factor) factor = entries(element.face_nodes[0][0], 0);
    const Matrix expected =
        scale_rows(std::vector(element.nodes, *factor), scatter(element, Extent::FaceNode));
    if (!nearly_equal(entries, expected, 1e-14 * std::abs(*factor))) return std::nullopt;
  }
  return known->second = factor;
}

/// If it holds a product, it passes through memory whole, however many products it has.
Id Transposes::trace_of(Id value) {
  const auto is_leaf = [&](Id id) { return !graph_[id].is_pointwise(); };
  if (std::ranges::none_of(graph_.cone({&value, 1}, is_leaf),
                           [&](Id id) { return graph_[id].spans_element(); }))
    return traces_.interior(value);
  return graph_.insert({.kind = Kind::Interior, .dtype = graph_[value].dtype, .operands = {value}});
}

/// No mapping multiplies from nodes to a face grid, so this goes by the face nodes.
Id Transposes::from_grid_lift(Extent grid, Id vector) {
  const auto times = [&](const std::string& name, Workspace::Entries entries, Extent rows) {
    return graph_.product({{graph_.matrix_over(Extent::Node, name, std::move(entries)), vector}}, rows);
  };
  const Id nodal = graph_.collocated()
                       ? times("transposed lift from grids", before_interpolation, Extent::FaceNode)
                       : trace_of(times("inverse mass", &ReferenceElement::inverse_mass, Extent::Node));
  return graph_.multiply(graph_.reference_weight(grid), interpolate(graph_, nodal, grid));
}

Id Transposes::times(int matrix, Extent rows, Id vector) {
  const kernel::ElementMatrix given = graph_.matrix(matrix);
  const Extent columns = given.extent;
  if (rows == Extent::Node && on_faces(columns) && degree_of(columns)) {
    if (matrix == scatter_matrix(columns)) return interpolate(graph_, trace_of(vector), columns);
    ensure(given.name.starts_with("lift"), "only lifts and scatters lead from face grids to nodes");
    return from_grid_lift(columns, vector);
  }
  if (on_faces(columns) && degree_of(columns)) return interpolate(graph_, vector, columns);
  if (columns == Extent::FaceNode)
    if (const auto factor = multiple_of_scatter(matrix))
      return graph_.multiply(graph_.real(*factor), trace_of(vector));
  const auto entries = [given](const ReferenceElement& element) {
    return transposed(*given.entries_for(element));
  };
  return graph_.product({{graph_.matrix_over(rows, "transposed " + given.name, entries), vector}}, columns);
}

/// That matrix is symmetric in the inner product of the reference mass matrix.
Id Transposes::times_own(Id first_entry, Id vector) {
  const auto times = [&](const std::string& name, Workspace::Entries entries, Id operand) {
    return graph_.product({{graph_.matrix_over(Extent::Node, name, std::move(entries)), operand}});
  };
  const Id inner = times("inverse mass", &ReferenceElement::inverse_mass, vector);
  return times("mass", &ReferenceElement::mass, graph_.on_nodes(Kind::OwnProduct, {first_entry, inner}));
}

Cotangent Transposes::to_nodes(const Cotangent& part) {
  const DType dtype = graph_[part.value].dtype;
  const Id value = graph_.convert(masked(graph_, part), graph_.precision());
  const Id sum = on_faces(part.points) ? graph_.product({{scatter_matrix(part.points), value}})
                                       : times(graph_.interpolation_matrix(part.points), part.points, value);
  return {.value = graph_.convert(sum, dtype),
          .points = Extent::Node,
          .mask = mask_within(graph_, part.mask, Extent::Element),
          .is_lone_product = true};
}

Cotangent Transposes::to_face_nodes(const Cotangent& part) {
  const Extent grid = part.points;
  const int matrix = graph_.matrix_over(
      grid, fmt::format("to face nodes from degree {}", degree_of(grid)),
      [grid](const ReferenceElement& element) { return transposed(face_interpolation(element, grid)); });
  const Id sum =
      graph_.product({{matrix, graph_.convert(masked(graph_, part), graph_.precision())}}, Extent::FaceNode);
  return {graph_.convert(sum, graph_[part.value].dtype), Extent::FaceNode,
          mask_within(graph_, part.mask, Extent::Face)};
}

Cotangent Transposes::reduced(const Cotangent& part, Extent extent, bool through_memory) {
  Id term = masked(graph_, part);
  if (through_memory) {
    kernel::ArrayDefinition terms{{"gradient at nodes", {graph_[term].dtype, part.points}, Source::Stored}};
    terms.is_always_read = true;
    term = graph_.part(graph_.array(std::move(terms), {term}), 0);
  }
  const kernel::ArrayType total{graph_[term].dtype};
  const Id sum =
      extent == Extent::Element
          ? graph_.fold(Function::Add, part.points, term)
          : graph_.part(
                graph_.array({{"gradient", total, Source::Reduced}, 0, Function::Add, part.points}, {term}),
                0);
  return {sum, extent, mask_within(graph_, part.mask, extent)};
}

// What is summed goes to the nodes first, so that the kernel there does all the work in one sweep.
Cotangent Transposes::summed(const Cotangents& parts, Extent extent, bool through_memory) {
  Cotangents moved;
  for (const Cotangent& part : parts)
    moved.push_back(part.points == extent                                 ? part
                    : extent == Extent::FaceNode                          ? to_face_nodes(part)
                    : on_faces(part.points) || degree_of(part.points) > 0 ? to_nodes(part)
                                                                          : part);
  moved = gathered(graph_, moved);
  for (Cotangent& part : moved)
    if (part.points != extent) part = reduced(part, extent, through_memory);
  moved = gathered(graph_, moved);
  return moved.empty() ? Cotangent{graph_.constant(0.0, graph_[parts.at(0).value].dtype), extent} : moved[0];
}

}  // namespace opflow
