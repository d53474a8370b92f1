#include <opflow/core/element/neighbours.hpp>

#include <algorithm>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/element/lattice.hpp>
#include <opflow/core/element/quadrature.hpp>

namespace opflow {
namespace {

/// `points_of(element, face)` gives a face's points, and `number(face, i)` names one of the neighbour's.
MeetingPoints meeting(const ReferenceElement& own, const ReferenceElement& neighbour, int per_face,
                      const auto& points_of, const auto& number) {
  MeetingPoints rows;
  for (int face = 0; face < neighbour.faces; ++face) {
    const ElementShape shape = neighbour.shape.face(face);
    // An element numbers all its faces of one shape alike.
    int like = 0;
    while (like < own.faces && own.shape.face(like) != shape) ++like;
    for (int orientation = 0; orientation < neighbour.orientations; ++orientation) {
      std::vector<int> row{0};
      if (like < own.faces && orientation < std::ssize(shape.symmetries()))
        row = find_points(points_of(own, like), shape.symmetries()[orientation].vertices,
                          points_of(neighbour, face));
      ensure(std::ranges::min(row) >= 0, "the two sides of a face have the same points");
      row.resize(per_face, row.back());
      for (int& point : row) point = number(face, point);
      rows.push_back(std::move(row));
    }
  }
  return rows;
}

const Matrix& nodes_of_face(const ReferenceElement& element, int face) {
  return element.by_face[face].points;
}

}  // namespace

MeetingPoints meeting_nodes(const ReferenceElement& own, const ReferenceElement& neighbour) {
  return meeting(own, neighbour, own.nodes_per_face, nodes_of_face,
                 [&](int face, int i) { return neighbour.face_nodes[face][i]; });
}

MeetingPoints meeting_face_nodes(const ReferenceElement& own, const ReferenceElement& neighbour) {
  return meeting(own, neighbour, own.nodes_per_face, nodes_of_face,
                 [&](int face, int i) { return face * neighbour.nodes_per_face + i; });
}

MeetingPoints meeting_grid_points(const ReferenceElement& own, const ReferenceElement& neighbour,
                                  int degree) {
  const auto points_of = [&](const ReferenceElement& element, int face) -> const Matrix& {
    return quadrature(element.shape.face(face), degree).points;
  };
  const int stride = points_per_face(neighbour.shape, degree);
  return meeting(own, neighbour, points_per_face(own.shape, degree), points_of,
                 [&](int face, int i) { return face * stride + i; });
}

}  // namespace opflow
