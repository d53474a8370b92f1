// Curved meshes of any size and geometric order.
#pragma once

#include <numbers>

#include <opflow/core/element/lattice.hpp>
#include <opflow/core/mesh/corners.hpp>

#include "support/solving.hpp"

namespace opflow::test {

/// Gives each element the nodes that `map` makes of its corners and their weights.
inline Mesh with_nodes(MeshDescription mesh, int order,
                       const std::function<Point(const Corners&, const double*)>& map) {
  const ElementShape shape = default_shape(mesh.dimension);
  Matrix weights = lattice(shape, order).points;
  mesh.geometric_order = order;
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) {
    const Corners corners(shape,
                          [&](int k) { return mesh.vertices[mesh.elements[e * shape.vertices() + k]]; });
    for (int i = 0; i < weights.rows; ++i) mesh.curved_nodes.push_back(map(corners, &weights(i, 0)));
  }
  return Mesh(std::move(mesh));
}

inline Point blend(const Corners& corners, const double* weights, int dimension) {
  Point sum{};
  for (int k = 0; k <= dimension; ++k)
    for (int axis = 0; axis < 3; ++axis) sum[axis] += weights[k] * corners[k][axis];
  return sum;
}

/// A rough box in which the edges and faces left of x = 0.4 bulge, on the boundary too.
inline Mesh bent_box(int dimension, int cells, int order) {
  return with_nodes(rough_description(dimension, cells), order, [=](const auto& corners, const double* w) {
    Point point = blend(corners, w, dimension);
    for (int a = 0; a <= dimension; ++a)
      for (int b = 0; b < a; ++b) {
        if (std::max(corners[a][0], corners[b][0]) > 0.4) continue;
        for (int axis = 0; axis < dimension; ++axis)
          point[axis] += 0.08 / cells * w[a] * w[b] * (1 + w[a] * w[b]) *
                         (std::sin(9 * corners[a][0] + axis) * w[a] +
                          std::cos(7 * (corners[a][1] + corners[b][1]) + axis) +
                          std::sin(9 * corners[b][0] + axis) * w[b]);
      }
    return point;
  });
}

/// The unit disk in rings of triangles, of which only those at the rim are curved.
inline Mesh disk(int rings, int order) {
  MeshDescription mesh{.dimension = 2, .vertices = {{0, 0, 0}}};
  for (int ring = 1; ring <= rings; ++ring)
    for (int i = 0; i < 6 * ring; ++i) {
      const double radius = 1.0 * ring / rings, angle = std::numbers::pi * i / (3 * ring);
      mesh.vertices.push_back({radius * std::cos(angle), radius * std::sin(angle), 0});
    }
  const auto vertex = [](int ring, int sector, int i) {
    return ring == 0 ? 0 : 1 + 3 * ring * (ring - 1) + (sector * ring + i) % (6 * ring);
  };
  for (int ring = 1; ring <= rings; ++ring)
    for (int sector = 0; sector < 6; ++sector)
      for (int i = 0; i < ring; ++i) {
        const int inner = vertex(ring - 1, sector, i), outer = vertex(ring, sector, i + 1);
        mesh.elements.insert(mesh.elements.end(), {inner, vertex(ring, sector, i), outer});
        if (i + 1 < ring)
          mesh.elements.insert(mesh.elements.end(), {inner, outer, vertex(ring - 1, sector, i + 1)});
      }
  return with_nodes(mesh, order, [](const auto& corners, const double* w) {
    Point point = blend(corners, w, 2);
    const Point &a = corners[1], &b = corners[2];
    if (std::min(std::hypot(a[0], a[1]), std::hypot(b[0], b[1])) < 1 - 1e-9 || w[1] * w[2] == 0) return point;
    // The arc's offset from the chord, faded smoothly towards the third corner.
    const double s = (1 + w[2] - w[1]) / 2, fade = w[1] * w[2] / (s * (1 - s));
    const double angle = std::atan2(a[1], a[0]) + s * std::acos(a[0] * b[0] + a[1] * b[1]);
    point[0] += fade * (std::cos(angle) - (1 - s) * a[0] - s * b[0]);
    point[1] += fade * (std::sin(angle) - (1 - s) * a[1] - s * b[1]);
    return point;
  });
}

}  // namespace opflow::test
