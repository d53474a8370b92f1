#include <opflow/core/element/grids.hpp>

#include <opflow/core/base/memo.hpp>

namespace opflow {
namespace {

using Key = std::pair<const ReferenceElement*, int>;

/// nodes × points, from the test functions' values at the points.
Matrix tested(const ReferenceElement& element, const std::vector<double>& weights, const Matrix& values) {
  return element.inverse_mass * transposed(scale_rows(weights, values));
}

VolumeGrid build_volume(const ReferenceElement& element, const Quadrature& rule) {
  VolumeGrid grid{rule, element.interpolation(rule.points)};
  grid.projection = tested(element, rule.weights, grid.interpolation);
  for (const Matrix& derivative : element.derivative) {
    grid.derivative.push_back(grid.interpolation * derivative);
    grid.weak_derivative.push_back(tested(element, rule.weights, grid.derivative.back()));
  }
  return grid;
}

FaceGrid build_faces(const ReferenceElement& element, const Quadrature& rule) {
  const int count = rule.points.rows;
  FaceGrid grid{rule, Matrix(count, element.nodes_per_face),
                Matrix(element.faces * count, element.shape.vertices())};
  std::vector<double> weights;
  for (int row = 0; row < grid.points.rows; ++row) {
    for (int k = 0; k < rule.points.columns; ++k)
      grid.points(row, element.shape.face_vertex(row / count, k)) = rule.points(row % count, k);
    weights.push_back(rule.weights[row % count]);
  }
  const Matrix values = element.interpolation(grid.points);
  grid.lift = tested(element, weights, values);
  for (int row = 0; row < count; ++row)
    for (int i = 0; i < element.nodes_per_face; ++i)
      grid.interpolation(row, i) = values(row, element.face_nodes[0][i]);
  return grid;
}

}  // namespace

Matrix rows_on_faces(const ReferenceElement& element, const Matrix& by_node) {
  const int per_face = element.nodes_per_face;
  Matrix rows(element.faces * per_face, by_node.columns);
  for (int i = 0; i < rows.rows; ++i) {
    const int node = element.face_nodes[i / per_face][i % per_face];
    for (int column = 0; column < rows.columns; ++column) rows(i, column) = by_node(node, column);
  }
  return rows;
}

const VolumeGrid& volume_grid(const ReferenceElement& element, int degree) {
  static Memo<Key, VolumeGrid> built;
  return built.get({&element, degree},
                   [&] { return build_volume(element, quadrature(element.shape, degree)); });
}

const FaceGrid& face_grid(const ReferenceElement& element, int degree) {
  static Memo<Key, FaceGrid> built;
  return built.get({&element, degree},
                   [&] { return build_faces(element, quadrature(element.shape.common_face(), degree)); });
}

}  // namespace opflow
