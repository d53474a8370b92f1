// Meshes of segments, triangles, quadrilaterals, tetrahedra, pyramids, prisms and hexahedra.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <opflow/core/base/communicator.hpp>

namespace opflow {
class ElementShape;
struct ElementBlock;
struct Halo;
struct MeshData;
}  // namespace opflow

OPFLOW_BEGIN_API

/// Coordinates beyond the mesh's dimension are zero.
using Point = std::array<double, 3>;

/// What lies behind a face. A boundary face is linked to itself, with orientation 0. A number that is beyond
/// its element's faces is linked likewise to that element's face 0.
struct OPFLOW_INTERNAL Link {
  std::int32_t element;
  std::uint8_t face;
  std::uint8_t orientation;
};

/// Sorted elements or faces; face f of element e is number e * faces_per_element() + f.
struct Group {
  std::string name;
  std::vector<std::int64_t> members;
};

/// Boundary faces that were probably meant to be interior. They act as a boundary only if a condition names
/// them.
struct Seam {
  enum class Cause : std::uint8_t {
    Contact,   ///< They have an element outside too, across doubled or hanging nodes.
    Periodic,  ///< They are on a periodic side, and the other side has no such face.
  };

  Cause cause;
  /// A point on one of the faces.
  Point place;
  /// The groups in Mesh::boundaries() that hold these faces or those opposite.
  std::vector<std::int32_t> boundaries;
};

/// The names of two boundaries.
using BoundaryPair = std::pair<std::string, std::string>;

/// How many elements have one shape.
struct ShapeCount {
  /// Such as "hexahedron" and "hexahedra".
  std::string_view name, plural;
  std::int64_t count;
};

struct MeshDescription;

/// An immutable mesh, or this rank's part of one. A part may have no elements. Elements are positively
/// oriented. They go by shape, and within a shape along a space-filling curve. Face f of a simplex lies
/// opposite vertex f.
class Mesh {
 public:
  /// Refuses flat, folded or overlapping elements. Three elements at one face are an InputError too.
  explicit Mesh(MeshDescription description);

  const Communicator& communicator() const;

  int dimension() const;
  /// Counts this rank's elements.
  std::int64_t element_count() const;
  std::int64_t total_element_count() const;
  /// Counts those of all ranks.
  std::vector<ShapeCount> elements_by_shape() const;
  /// Such as "triangle".
  std::string_view shape_name(std::int64_t element) const;
  /// The most that any element has.
  int faces_per_element() const;
  /// The whole mesh's length, area or volume. It follows curved elements.
  double measure() const;
  /// The polynomial degree of the elements' shapes. It is 1 if all are straight, however many nodes they were
  /// given.
  int geometric_order() const;
  /// Counts this rank's elements that need more than their corners. In a mesh of simplices they come first.
  std::int64_t curved_count() const;
  /// Counts this rank's straight simplices, and its other straight elements whose quadrilaterals are
  /// parallelograms. These are the fastest.
  std::int64_t affine_count() const;

  int vertex_count(std::int64_t element) const;

  Point vertex(std::int64_t element, int corner) const;
  /// The order is MeshDescription's. In a straight mesh there are none.
  std::span<const Point> curved_nodes(std::int64_t element) const;
  /// The element's position in its file or description. It does not depend on the number of ranks.
  std::int64_t original_index(std::int64_t element) const;

  /// It is false for the numbers that an element with fewer than faces_per_element() faces leaves unused.
  bool is_boundary(std::int64_t face) const;
  /// Named faces on the boundary, periodic ones included. Groups may overlap or be empty.
  const std::vector<Group>& boundaries() const;
  /// Named faces between two elements. Each is seen from one side, which is the same along a connected patch.
  const std::vector<Group>& interfaces() const;
  const std::vector<Group>& regions() const;
  /// Lists those of all ranks.
  const std::vector<Seam>& seams() const;
  /// Counts the glued pairs of faces on all ranks.
  std::int64_t periodic_pairs() const;

  // For opflow's own use.
  OPFLOW_INTERNAL explicit Mesh(MeshData data);
  /// One for each shape of the whole mesh, so that all ranks have the same shapes in the same order.
  OPFLOW_INTERNAL const std::vector<ElementBlock>& blocks() const;
  /// These two serve ghosts too.
  OPFLOW_INTERNAL int block_of(std::int64_t element) const;
  OPFLOW_INTERNAL ElementShape shape(std::int64_t element) const;
  OPFLOW_INTERNAL bool is_affine(std::int64_t element) const;
  /// Like curved_nodes(), but at order 1 too if the element's block has any curved elements.
  OPFLOW_INTERNAL std::span<const Point> map_nodes(std::int64_t element) const;
  /// By face number. Periodic faces are linked to their partners. An element of another rank is a *ghost*,
  /// with a number from element_count() on.
  OPFLOW_INTERNAL std::span<const Link> links() const;
  OPFLOW_INTERNAL const Halo& halo() const;
  const MeshData& data() const { return *data_; }

 private:
  std::shared_ptr<const MeshData> data_;
};

/// A box of equal cells, with sides named xmin, xmax, ... zmax.
struct Box {
  std::vector<int> cells;
  /// The default corners are the unit box's.
  std::vector<double> lower = {};
  std::vector<double> upper = {};
  /// One flag for all axes, or one for each. By default no axis is periodic.
  std::vector<bool> periodic = {};
  /// "simplex" cuts each cell into 1, 2 or 6 around the diagonal from its lower to its upper corner. "prism"
  /// cuts it into two that stand along z. "quadrilateral" and "hexahedron" leave it whole.
  std::string element = "simplex";

  // For opflow's own use. It is real, since a product of three counts can overflow even 64 bits.
  OPFLOW_INTERNAL double element_count() const;
};

/// Collective.
Mesh box_mesh(const Box& box, const Communicator& communicator = {});

OPFLOW_END_API
