#include <opflow/core/mesh/face_distance.hpp>

#include <map>
#include <tuple>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/mesh/mesh_data.hpp>
#include <opflow/core/mesh/positions.hpp>

namespace opflow {
namespace {

struct PatchKind {
  ElementShape shape;
  int degree;
};

/// A patch's lattice, as a table of points of the element.
Matrix patch_points(ElementShape shape, int face, int degree) {
  const ElementShape side = shape.face(face);
  const std::vector<ReferenceCoordinates> all = Patch::lattice_of(side, degree);
  Matrix table(static_cast<int>(all.size()), shape.vertices());
  for (int i = 0; i < table.rows; ++i)
    for (int k = 0; k < side.vertices(); ++k)
      table(i, shape.face_vertex(face, k)) = side.vertex_functions(all[i])[k];
  return table;
}

std::vector<Patch> gather_patches(const Mesh& mesh, const std::vector<std::int64_t>& faces) {
  std::vector<PatchKind> kinds;
  std::vector<Point> nodes;
  std::map<std::tuple<ElementShape, int, int>, Positions> lattices;
  for (const std::int64_t number : faces) {
    const std::int64_t element = number / mesh.faces_per_element();
    const int face = static_cast<int>(number % mesh.faces_per_element());
    const ElementShape shape = mesh.shape(element);
    const int degree = is_bent(mesh.data().elements, element, face) ? mesh.geometric_order() : 1;
    const std::tuple key(shape, face, degree);
    if (!lattices.contains(key)) lattices.try_emplace(key, mesh, shape, patch_points(shape, face, degree));
    kinds.push_back({shape.face(face), degree});
    std::ranges::copy(lattices.at(key).in(element), std::back_inserter(nodes));
  }

  nodes = all_gather_joined(mesh.communicator(), nodes);
  std::span<const Point> rest = nodes;
  std::vector<Patch> patches;
  for (const auto& [shape, degree] : all_gather_joined(mesh.communicator(), kinds)) {
    patches.emplace_back(shape, degree, rest.first(shape.nodes(degree)));
    rest = rest.subspan(shape.nodes(degree));
  }
  return patches;
}

}  // namespace

FaceDistance::FaceDistance(const Mesh& mesh, const std::vector<std::int64_t>& faces)
    : patches_(gather_patches(mesh, faces)),
      tree_(mapped(patches_, [](const Patch& patch) { return patch.bounds(); })) {}

double FaceDistance::operator()(const Point& point) const {
  const auto to_box = [&](const points::Bounds& box) {
    Point gap{};
    for (int axis = 0; axis < 3; ++axis)
      gap[axis] = std::clamp(point[axis], box.lower[axis], box.upper[axis]) - point[axis];
    return points::length(gap);
  };
  return tree_.least(to_box, [&](std::size_t i) { return patches_[i].distance_to(point); });
}

}  // namespace opflow
