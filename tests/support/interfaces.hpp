// Meshes with named faces inside, or with parts that share no nodes.
#pragma once

#include <algorithm>
#include <functional>
#include <map>

#include <opflow/core/mesh/description.hpp>

namespace opflow::test {

/// The elements of a box, without names.
inline MeshDescription elements_of(const Box& box) {
  const Mesh mesh = box_mesh(box);
  MeshDescription description{.dimension = mesh.dimension()};
  std::map<Point, std::int32_t> numbers;
  for (std::int64_t e = 0; e < mesh.element_count(); ++e)
    for (int k = 0; k <= mesh.dimension(); ++k) {
      const auto [known, is_new] = numbers.emplace(mesh.vertex(e, k), numbers.size());
      if (is_new) description.vertices.push_back(known->first);
      description.elements.push_back(known->second);
    }
  return description;
}

/// The elements of both, which share no nodes.
inline MeshDescription together(MeshDescription mesh, const MeshDescription& other) {
  for (const std::int32_t vertex : other.elements)
    mesh.elements.push_back(vertex + std::ssize(mesh.vertices));
  mesh.vertices.insert(mesh.vertices.end(), other.vertices.begin(), other.vertices.end());
  return mesh;
}

/// Gives a name to the faces whose corners all pass a test.
inline MeshDescription with_faces(MeshDescription mesh, const std::string& name,
                                  const std::function<bool(const Point&)>& is_on) {
  NamedFaces& named = mesh.faces.emplace_back(NamedFaces{name, {}});
  const int each = mesh.dimension + 1;
  for (std::int64_t face = 0; face < std::ssize(mesh.elements); ++face) {
    std::vector<std::int32_t> corners;
    for (std::int64_t i = face - face % each; i < face - face % each + each; ++i)
      if (i != face && is_on(mesh.vertices[mesh.elements[i]])) corners.push_back(mesh.elements[i]);
    if (std::ssize(corners) == mesh.dimension) std::ranges::copy(corners, std::back_inserter(named.vertices));
  }
  return mesh;
}

inline auto at_x(double x) {
  return [x](const Point& point) { return point[0] == x; };
}

/// The part of the unit box between two values of x.
inline MeshDescription slab(int dimension, int cells, double from, double to) {
  Box box{std::vector(dimension, cells), std::vector(dimension, 0.0), std::vector(dimension, 1.0)};
  box.lower[0] = from;
  box.upper[0] = to;
  return elements_of(box);
}

/// The unit box with a "plate" across it at x = 1/2.
inline MeshDescription box_with_plate(int dimension) {
  return with_faces(slab(dimension, 2, 0, 1), "plate", at_x(0.5));
}

}  // namespace opflow::test
