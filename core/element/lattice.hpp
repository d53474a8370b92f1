// The equally spaced points of a shape, on which meshes and files give polynomials.
#pragma once

#include <opflow/core/element/shape.hpp>

namespace opflow {

struct Lattice {
  /// At order 1 they are the vertices. Above it, tensor shapes go lexicographically with axis 0 fastest, and
  /// prisms and pyramids layer by layer from the bottom, each layer as the lattice of a triangle or a square.
  Matrix points;
  /// By vertex: the point there.
  std::vector<int> corners;
  /// [face][orientation][i]: the point that meets point i of another face's own lattice.
  std::vector<std::vector<std::vector<int>>> on_faces;
};

/// Built once and shared.
const Lattice& lattice(ElementShape shape, int order);

/// points × nodes: takes a polynomial's values on the lattice to its values at the points.
Matrix lattice_interpolation(ElementShape shape, int order, const Matrix& points);

/// Takes points of a face's shape to the element's.
Matrix points_on_face(ElementShape shape, int face, const Matrix& points);

/// Those of an element's points that lie on a face: their rising rows, and they as points of the face's
/// shape.
struct FacePoints {
  std::vector<int> rows;
  Matrix points;
};
FacePoints points_of_face(ElementShape shape, int face, const Matrix& points);

/// For each of `points`, with its vertices renamed, the row of `among` that is the same point, or -1.
std::vector<int> find_points(const Matrix& points, const VertexMap& vertices, const Matrix& among);

/// [symmetry][point]: the row of `among` to which the symmetry takes each of `points`, or -1.
std::vector<std::vector<int>> find_images(ElementShape shape, const Matrix& points, const Matrix& among);

}  // namespace opflow
