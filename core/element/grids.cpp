#include <opflow/core/element/grids.hpp>

#include <opflow/core/base/memo.hpp>
#include <opflow/core/element/family.hpp>
#include <opflow/core/element/lattice.hpp>

namespace opflow {
namespace {

using Key = std::pair<const ReferenceElement*, int>;

FaceGrid build_faces(const ReferenceElement& element, int degree) {
  const ElementShape shape = element.shape;
  const int count = points_per_face(shape, degree);
  FaceGrid grid{.per_face = count,
                .points = Matrix(element.faces * count, shape.vertices()),
                .lift = Matrix(element.nodes, element.faces * count)};
  const std::vector<Basis::OnFace> parts = element.basis->face_grid(element, degree);
  for (int face = 0; face < element.faces; ++face) {
    const Quadrature& rule = quadrature(shape.face(face), degree);
    const Matrix points = points_on_face(shape, face, rule.points);
    const auto& [interpolation, lift] = parts[face];
    FaceGrid::Face own{rule, Matrix(count, element.nodes_per_face), rule.weights};
    own.weights.resize(count);
    for (int i = 0; i < count; ++i) {
      const int source = std::min(i, points.rows - 1), row = face * count + i;
      for (int k = 0; k < points.columns; ++k) grid.points(row, k) = points(source, k);
      for (int j = 0; j < interpolation.columns; ++j) own.interpolation(i, j) = interpolation(source, j);
      for (int node = 0; node < lift.rows && i == source; ++node) grid.lift(node, row) = lift(node, i);
    }
    grid.by_face.push_back(std::move(own));
  }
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
  return built.get({&element, degree}, [&] { return element.basis->volume_grid(element, degree); });
}

const FaceGrid& face_grid(const ReferenceElement& element, int degree) {
  static Memo<Key, FaceGrid> built;
  return built.get({&element, degree}, [&] { return build_faces(element, degree); });
}

}  // namespace opflow
