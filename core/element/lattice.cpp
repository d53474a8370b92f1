#include <opflow/core/element/lattice.hpp>

#include <cmath>

#include <opflow/core/base/memo.hpp>
#include <opflow/core/element/simplex.hpp>

namespace opflow {
namespace {

Matrix equally_spaced(ElementShape shape, int order) {
  return barycentric_coordinates(simplex_lattice(shape.dimension(), order), shape.dimension());
}

/// For each of `points`, with its vertices renamed, the row of `among` that is the same point, or -1.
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

Lattice build_lattice(ElementShape shape, int order) {
  Lattice built{equally_spaced(shape, order)};
  built.corners = find_points(equally_spaced(shape, 1), shape.symmetries()[0].vertices, built.points);
  built.on_faces.resize(shape.faces());
  for (int face = 0; face < shape.faces(); ++face) {
    const Matrix points = equally_spaced(shape.face(face), order);
    for (Symmetry orientation : shape.face(face).symmetries()) {
      for (int& vertex : orientation.vertices) vertex = shape.face_vertex(face, vertex);
      built.on_faces[face].push_back(find_points(points, orientation.vertices, built.points));
    }
  }
  return built;
}

}  // namespace

const Lattice& lattice(ElementShape shape, int order) {
  static Memo<std::pair<ElementShape, int>, Lattice> built;
  return built.get({shape, order}, [&] { return build_lattice(shape, order); });
}

Matrix lattice_interpolation(ElementShape shape, int order, const Matrix& points) {
  const std::vector<LatticePoint> nodes = simplex_lattice(shape.dimension(), order);
  Matrix result(points.rows, shape.nodes(order), 1);
  // A factor for each plane of the lattice between the node and a face: all other nodes lie on one.
  for (int i = 0; i < result.rows; ++i)
    for (int j = 0; j < result.columns; ++j)
      for (int vertex = 0; vertex < shape.vertices(); ++vertex)
        for (int plane = 0; plane < nodes[j][vertex]; ++plane)
          result(i, j) *= (order * points(i, vertex) - plane) / (nodes[j][vertex] - plane);
  return result;
}

std::vector<std::vector<int>> find_images(ElementShape shape, const Matrix& points, const Matrix& among) {
  std::vector<std::vector<int>> images;
  for (const Symmetry& symmetry : shape.symmetries())
    images.push_back(find_points(points, symmetry.vertices, among));
  return images;
}

VtkCell vtk_cell(ElementShape shape, int order) {
  constexpr std::array<std::uint8_t, 3> kTypes{68, 69, 71};
  constexpr Nesting kNesting{.edges = {{{0, 1}, {1, 2}, {2, 0}, {0, 3}, {1, 3}, {2, 3}}},
                             .faces = {{{0, 1, 3}, {2, 3, 1}, {0, 3, 2}, {0, 2, 1}}}};
  const int dimension = shape.dimension();
  return {kTypes[dimension - 1],
          barycentric_coordinates(nested_order(dimension, order, kNesting), dimension)};
}

}  // namespace opflow
