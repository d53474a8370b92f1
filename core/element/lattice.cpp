#include <opflow/core/element/lattice.hpp>

#include <cmath>

#include <opflow/core/base/memo.hpp>
#include <opflow/core/element/family.hpp>

namespace opflow {
namespace {

Lattice build_lattice(ElementShape shape, int order) {
  const Matrix vertices = identity_matrix(shape.vertices());
  const auto points_of = [order](ElementShape of) {
    return order == 1 ? identity_matrix(of.vertices()) : family_of(of).lattice(of, order);
  };
  Lattice built{points_of(shape)};
  built.corners = find_points(vertices, shape.symmetries()[0].vertices, built.points);
  built.on_faces.resize(shape.faces());
  for (int face = 0; face < shape.faces(); ++face) {
    const FacePoints own = points_of_face(shape, face, built.points);
    const Matrix others = points_of(shape.face(face));
    for (const Symmetry& orientation : shape.face(face).symmetries())
      for (int& point :
           built.on_faces[face].emplace_back(find_points(others, orientation.vertices, own.points)))
        if (point >= 0) point = own.rows[point];
  }
  return built;
}

}  // namespace

const Lattice& lattice(ElementShape shape, int order) {
  static Memo<std::pair<ElementShape, int>, Lattice> built;
  return built.get({shape, order}, [&] { return build_lattice(shape, order); });
}

Matrix lattice_interpolation(ElementShape shape, int order, const Matrix& points) {
  return family_of(shape).lattice_interpolation(shape, order, points);
}

Matrix points_on_face(ElementShape shape, int face, const Matrix& points) {
  Matrix placed(points.rows, shape.vertices());
  for (int row = 0; row < points.rows; ++row)
    for (int k = 0; k < points.columns; ++k) placed(row, shape.face_vertex(face, k)) = points(row, k);
  return placed;
}

FacePoints points_of_face(ElementShape shape, int face, const Matrix& points) {
  FacePoints own{{}, Matrix(0, shape.face(face).vertices())};
  for (int row = 0; row < points.rows; ++row) {
    if (shape.depth(face, shape.coordinates(points, row)) > 1e-12) continue;
    own.rows.push_back(row);
    ++own.points.rows;
    for (int k = 0; k < own.points.columns; ++k)
      own.points.values.push_back(points(row, shape.face_vertex(face, k)));
  }
  return own;
}

std::vector<int> find_points(const Matrix& points, const VertexMap& vertices, const Matrix& among) {
  const auto coincide = [&](int point, int other) {
    for (int k = 0; k < points.columns; ++k)
      if (!(std::abs(points(point, k) - among(other, vertices[k])) < 1e-12)) return false;
    return true;
  };
  std::vector<int> rows(points.rows, among.rows - 1);
  for (int point = 0; point < points.rows; ++point)
    while (rows[point] >= 0 && !coincide(point, rows[point])) --rows[point];
  return rows;
}

std::vector<std::vector<int>> find_images(ElementShape shape, const Matrix& points, const Matrix& among) {
  std::vector<std::vector<int>> images;
  for (const Symmetry& symmetry : shape.symmetries())
    images.push_back(find_points(points, symmetry.vertices, among));
  return images;
}

}  // namespace opflow
