// A mesh as a file or a program gives it: in any order and orientation, and without connectivity.
#pragma once

#include <opflow/core/mesh/mesh.hpp>

OPFLOW_BEGIN_API

struct NamedFaces {
  std::string name;
  /// The vertices of one face after another. Those of a face may come in any order.
  std::vector<std::int32_t> vertices;
  /// How many vertices a face has: one count for all, or one for each. It can be left out unless the
  /// elements have both triangles and quadrilaterals as faces.
  std::vector<int> vertex_counts = {};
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
  /// The vertices of one element after another, in Gmsh's order: round a quadrilateral; round the bottom and
  /// then round the top of a hexahedron or a prism; round the base of a pyramid, and then its apex.
  std::vector<std::int32_t> elements = {};
  /// The elements' numbers in messages. The default is their positions.
  std::vector<std::uint64_t> element_tags = {};

  std::vector<NamedFaces> faces = {};
  std::vector<Group> regions = {};
  std::vector<PeriodicSide> periodic = {};

  int geometric_order = 1;
  /// Each element's equally spaced nodes, above order 1. Those of a simplex are grouped by the corners that
  /// they lie between, in the order 0, 1, 01, 2, 02, 12, 012, 3, 03 and so on. Within a group they go by
  /// rising weight of the last corner, then of the one before. The other shapes go layer by layer from the
  /// bottom. A triangular layer goes like a triangle, and a square one row by row, from corner 0 towards
  /// corner 1.
  std::vector<Point> curved_nodes = {};

  /// How many vertices an element has: one count for all, or one for each. It tells the shape. In 2-D, 3 is a
  /// triangle and 4 a quadrilateral. In 3-D, 4 is a tetrahedron, 5 a pyramid, 6 a prism and 8 a hexahedron.
  /// The default is dimension + 1.
  std::vector<int> vertex_counts = {};
  /// Pairs of names among `faces` that are translates of each other, and are to be glued.
  std::vector<BoundaryPair> periodic_boundaries = {};

  // For opflow's own use.
  OPFLOW_INTERNAL std::int64_t element_count() const;
};

OPFLOW_END_API
