#include <opflow/core/kernel/neighbour_points.hpp>

#include <algorithm>
#include <cmath>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/memo.hpp>
#include <opflow/core/element/grids.hpp>

namespace opflow::kernel {
namespace {

/// For each node of a face, its number on a face that meets it in this orientation.
std::vector<int> turned_nodes(const ReferenceElement& element, int orientation) {
  const std::vector<int>& own = element.face_nodes[0];
  std::vector<int> turned = element.neighbour_nodes[orientation];
  for (int& node : turned) node = static_cast<int>(std::ranges::find(own, node) - own.begin());
  return turned;
}

/// The same for the points of a grid. Two are one if they give the same weights to the same nodes.
std::vector<int> turned_points(const Matrix& interpolation, const std::vector<int>& nodes) {
  const auto meet = [&](int own, int other) {
    for (int node = 0; node < interpolation.columns; ++node)
      if (std::abs(interpolation(own, node) - interpolation(other, nodes[node])) > 1e-10) return false;
    return true;
  };
  std::vector<int> turned(interpolation.rows);
  for (int own = 0; own < interpolation.rows; ++own)
    while (!meet(own, turned[own])) ensure(++turned[own] < interpolation.rows, "a face's rule is symmetric");
  return turned;
}

std::vector<int> turned(Extent stored, const ReferenceElement& element, int orientation) {
  if (!on_faces(stored)) return {0};
  std::vector<int> nodes = turned_nodes(element, orientation);
  if (stored == Extent::FaceNode) return nodes;
  return turned_points(face_grid(element, degree_of(stored)).interpolation, nodes);
}

}  // namespace

const NeighbourPoints& neighbour_points(Extent stored, const ReferenceElement& element) {
  if (stored == Extent::Node) return element.neighbour_nodes;
  static Memo<std::pair<const ReferenceElement*, Extent>, NeighbourPoints> built;
  return built.get({&element, stored}, [&] {
    const int per_face = stored == Extent::Element ? 0 : point_count(stored, element) / element.faces;
    NeighbourPoints rows;
    for (int face = 0; face < element.faces; ++face)
      for (int orientation = 0; orientation < element.orientations; ++orientation)
        for (int& point : rows.emplace_back(turned(stored, element, orientation))) point += face * per_face;
    return rows;
  });
}

}  // namespace opflow::kernel
