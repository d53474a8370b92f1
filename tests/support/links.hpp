// Looking across the faces of a mesh of any shapes.
#pragma once

#include <opflow/core/element/neighbours.hpp>
#include <opflow/core/mesh/curved.hpp>
#include <opflow/core/mesh/geometry.hpp>

namespace opflow::test {

/// Visits each element and face, with what lies behind.
inline void for_each_link(const Mesh& mesh, const std::function<void(std::int64_t, int, Link)>& visit) {
  for (std::int64_t e = 0; e < mesh.element_count(); ++e)
    for (int face = 0; face < mesh.shape(e).faces(); ++face)
      visit(e, face, mesh.links()[e * mesh.faces_per_element() + face]);
}

inline std::int64_t count_boundary_faces(const Mesh& mesh) {
  std::int64_t count = 0;
  for (std::int64_t face = 0; face < std::ssize(mesh.links()); ++face) count += mesh.is_boundary(face);
  return count;
}

inline Point face_vector_of(const Mesh& mesh, std::int64_t element, int face) {
  using points::operator*;
  const ElementGeometry geometry = element_geometry(mesh, element);
  return geometry.face_measures[face] * geometry.normals[face];
}

inline std::vector<Point> positions_in(const Mesh& mesh, std::int64_t element, const Matrix& table) {
  using namespace points;
  const bool is_straight = mesh.geometric_order() == 1;
  const Matrix weights =
      is_straight ? table : lattice_interpolation(mesh.shape(element), mesh.geometric_order(), table);
  std::vector<Point> positions(table.rows);
  for (int i = 0; i < weights.rows; ++i)
    for (int k = 0; k < weights.columns; ++k)
      positions[i] = positions[i] +
                     weights(i, k) * (is_straight ? mesh.vertex(element, k) : mesh.curved_nodes(element)[k]);
  return positions;
}

/// How far linked nodes of order 3 lie apart, but for one translation of each face.
inline double largest_node_gap(const Mesh& mesh) {
  using namespace points;
  const auto reference = [&](std::int64_t e) -> const ReferenceElement& {
    return element_of(mesh, mesh.shape(e), 3);
  };
  std::vector<std::vector<Point>> positions(mesh.element_count());
  for (std::int64_t e = 0; e < mesh.element_count(); ++e)
    positions[e] = positions_in(mesh, e, reference(e).points);
  double largest = 0;
  for_each_link(mesh, [&](std::int64_t e, int face, Link link) {
    const ReferenceElement& other = reference(link.element);
    const std::vector<int> theirs =
        meeting_nodes(reference(e), other).at(link.face * other.orientations + link.orientation);
    const auto gap = [&](int i) {
      return positions[link.element][theirs[i]] - positions[e][reference(e).face_nodes[face][i]];
    };
    const Point shift = mesh.periodic_pairs() > 0 ? gap(0) : Point{};
    for (int i = 0; i < mesh.shape(e).face(face).nodes(3); ++i)
      largest = std::max(largest, length(gap(i) - shift));
  });
  return largest;
}

}  // namespace opflow::test
