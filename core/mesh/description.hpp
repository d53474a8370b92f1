// A mesh as a file or a program gives it: in any order and orientation, and without connectivity.
#pragma once

#include <utility>

#include <opflow/core/mesh/mesh.hpp>

namespace opflow {

struct NamedFaces {
  std::string name;
  /// `dimension` vertices for each face, in any order.
  std::vector<std::int32_t> vertices;
};

/// The vertices of one periodic side, each with its partner on the opposite side. A boundary face whose
/// vertices all have partners is glued to the face that those span.
using PeriodicSide = std::vector<std::pair<std::int32_t, std::int32_t>>;

/// Vertices and elements are referred to by their positions, from 0.
struct MeshDescription {
  /// What messages call the mesh.
  std::string source = "mesh";
  int dimension = 0;
  /// Coordinates beyond the dimension must be the same for all vertices that are used.
  std::vector<Point> vertices = {};
  /// dimension + 1 vertices for each element.
  std::vector<std::int32_t> elements = {};
  /// What messages call each element; its position if left empty.
  std::vector<std::uint64_t> element_tags = {};

  std::vector<NamedFaces> faces = {};
  std::vector<Group> regions = {};
  std::vector<PeriodicSide> periodic = {};

  int geometric_order = 1;
  /// Above order 1: for each element, its equally spaced nodes. Those that lie between the same corners come
  /// together, in the order of the binary numbers with a bit for each of those corners: 0, 1, 01, 2, 02, 12,
  /// 012, 3, 03 ... Among themselves they go by rising weight of the last corner, then of the one before.
  std::vector<Point> curved_nodes = {};

  std::int64_t element_count() const { return std::ssize(elements) / (dimension + 1); }
  std::array<Point, 4> corners(std::int64_t element) const;
};

}  // namespace opflow
