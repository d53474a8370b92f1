#include <opflow/core/element/neighbours.hpp>

#include <opflow/core/element/grids.hpp>

#include "algebra.hpp"
#include "support/catch.hpp"

using namespace opflow;

namespace {

/// Whether two points of elements lie at one spot, when the faces are glued in this orientation.
struct Gluing {
  ElementShape own, neighbour;
  int own_face, neighbour_face;
  const Symmetry& orientation;

  bool joins(const Matrix& points, int row, const Matrix& others, int other) const {
    double gap = 0, on_face = 0;
    for (int k = 0; k < own.face(own_face).vertices(); ++k) {
      const double weight = points(row, own.face_vertex(own_face, k));
      gap += std::abs(weight - others(other, neighbour.face_vertex(neighbour_face, orientation.vertices[k])));
      on_face += weight;
    }
    return gap + std::abs(on_face - 1) < 2e-15;
  }
};

}  // namespace

TEST_CASE("nodes and grid points meet across any two like faces, in every orientation") {
  const int dimension = GENERATE(1, 2, 3), order = GENERATE(range(1, 9)), degree = order + 2;
  const ElementShape first = GENERATE_COPY(from_range(ElementShape::all(dimension)));
  const ElementShape second = GENERATE_COPY(from_range(ElementShape::all(dimension)));
  const ReferenceElement &own = reference_element(first, order),
                         &neighbour = reference_element(second, order);
  const FaceGrid &own_grid = face_grid(own, degree), &other_grid = face_grid(neighbour, degree);
  const Matrix other_face_nodes = rows_on_faces(neighbour, neighbour.points);
  const MeetingPoints nodes = meeting_nodes(own, neighbour), face_nodes = meeting_face_nodes(own, neighbour),
                      points = meeting_grid_points(own, neighbour, degree);
  CAPTURE(first.name(), second.name(), order);
  REQUIRE(std::ssize(nodes) == neighbour.faces * neighbour.orientations);
  int apart = 0, pairs = 0;
  for (int face = 0; face < own.faces; ++face)
    for (int behind = 0; behind < neighbour.faces; ++behind) {
      if (first.face(face) != second.face(behind)) continue;
      for (const Symmetry& orientation : first.face(face).symmetries()) {
        const Gluing gluing{first, second, face, behind, orientation};
        const int row = behind * neighbour.orientations + orientation.number;
        for (int i = 0; i < own.nodes_per_face; ++i, ++pairs) {
          apart += !gluing.joins(own.points, own.face_nodes[face][i], neighbour.points, nodes[row].at(i));
          apart +=
              !gluing.joins(own.points, own.face_nodes[face][i], other_face_nodes, face_nodes[row].at(i));
        }
        for (int i = 0; i < own_grid.per_face; ++i)
          apart += !gluing.joins(own_grid.points, face * own_grid.per_face + i, other_grid.points,
                                 points[row].at(i));
      }
    }
  CHECK(apart == 0);
  // Only tetrahedra and hexahedra have no face in common.
  CHECK((pairs == 0) == (dimension == 3 && first.is_simplex() + second.is_simplex() == 1 &&
                         (first.is_tensor() || second.is_tensor())));
  for (int face = 0; face < own.faces; ++face)
    CHECK(own.neighbour_nodes[face * own.orientations] == own.face_nodes[face]);
}
