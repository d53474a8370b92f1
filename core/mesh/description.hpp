// A mesh as a file or a program gives it: in any order and orientation, and without connectivity.
#pragma once

#include <utility>

#include <opflow/core/mesh/mesh.hpp>

OPFLOW_BEGIN_API

struct NamedFaces {
  std::string name;
  /// `dimension` vertices for each face, in any order.
  std::vector<std::int32_t> vertices;
};

/// Pairs each vertex of a periodic side with its partner on the opposite side. A boundary face whose vertices
/// all have partners is glued to the face that those span.
using PeriodicSide = std::vector<std::pair<std::int32_t, std::int32_t>>;

/// A mesh in your own arrays, which number vertices and elements from 0.
struct MeshDescription {
  /// The mesh's name in messages.
  std::string source = "mesh";
  int dimension = 0;
  /// Coordinates beyond the dimension must be the same for all vertices in use.
  std::vector<Point> vertices = {};
  /// dimension + 1 vertices for each element.
  std::vector<std::int32_t> elements = {};
  /// The elements' numbers in messages. The default is their positions.
  std::vector<std::uint64_t> element_tags = {};

  std::vector<NamedFaces> faces = {};
  std::vector<Group> regions = {};
  std::vector<PeriodicSide> periodic = {};

  int geometric_order = 1;
  /// Each element's equally spaced nodes, above order 1. They are grouped by the corners that they lie
  /// between, in the order 0, 1, 01, 2, 02, 12, 012, 3, 03 and so on. Within a group they go by rising weight
  /// of the last corner, then of the one before.
  std::vector<Point> curved_nodes = {};

  // For opflow's own use.
  OPFLOW_INTERNAL std::int64_t element_count() const;
};

OPFLOW_END_API
