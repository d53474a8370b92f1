// Meshes of segments, triangles and tetrahedra.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <opflow/core/base/communicator.hpp>

namespace opflow {

/// Coordinates; those beyond the mesh's dimension are zero.
using Point = std::array<double, 3>;

/// What lies behind a face. A boundary face is linked to itself, with orientation 0.
struct Link {
  std::int32_t element;
  std::uint8_t face;
  std::uint8_t orientation;
};

/// A named set of faces or elements, sorted. Face f of element e is number e * faces_per_element() + f.
struct Group {
  std::string name;
  std::vector<std::int64_t> members;
};

/// Boundary faces that were probably not meant as such. They act as a boundary only if a condition names
/// them.
struct Seam {
  enum class Cause : std::uint8_t {
    Contact,   ///< They have an element outside too, across doubled or hanging nodes.
    Periodic,  ///< They are on a periodic side, and the other side has no such face.
  };

  Cause cause;
  /// Of one of them.
  Point place;
  /// The positions in Mesh::boundaries() of the groups that have them, or the faces opposite.
  std::vector<std::int32_t> boundaries;
};

struct Halo;
struct MeshData;
struct MeshDescription;

/// An immutable mesh; copies share their data. Elements are positively oriented and numbered along a
/// space-filling curve, so that neighbours lie close in memory. Face f lies opposite vertex f.
/// On several ranks it is this rank's part, which may have no elements.
class Mesh {
 public:
  /// Five hundred million: face numbers then fit in 32 bits.
  static constexpr std::int64_t kMaxElements = 500'000'000;

  /// Throws an InputError for elements that are flat, overlap or meet three to a face.
  explicit Mesh(MeshDescription description);

  /// The ranks that have the other parts.
  const Communicator& communicator() const;

  int dimension() const;
  std::int64_t element_count() const;
  /// Of all parts together.
  std::int64_t total_element_count() const;
  int faces_per_element() const { return dimension() + 1; }
  /// Length, area or volume of all parts together, of the curved elements if there are any.
  double measure() const;
  /// The degree of the elements' shapes: 1 if all are straight, however many nodes they were given.
  int geometric_order() const;
  /// How many elements are curved. They come first.
  std::int64_t curved_count() const;

  Point vertex(std::int64_t element, int corner) const;
  /// In the order of MeshDescription::curved_nodes. Empty in a straight mesh.
  std::span<const Point> curved_nodes(std::int64_t element) const;
  /// The element's position in the file or description that it came from, however many ranks there are.
  std::int64_t original_index(std::int64_t element) const;

  /// By face number. Periodic faces are linked to their partners. An element of another rank is a *ghost*,
  /// with a number from element_count() on.
  std::span<const Link> links() const;
  bool is_boundary(std::int64_t face) const;
  /// Named faces that had one element before periodic gluing. Groups may overlap or be empty.
  const std::vector<Group>& boundaries() const;
  /// Named faces between two elements, each seen from one side: the same one along a connected patch.
  const std::vector<Group>& interfaces() const;
  const std::vector<Group>& regions() const;
  /// In all parts together, as are the next two.
  const std::vector<Seam>& seams() const;
  std::int64_t periodic_pairs() const;
  /// How many named faces were left out because no element has them.
  std::int64_t stray_faces() const;

  // For opflow's own use.
  explicit Mesh(MeshData data);
  const Halo& halo() const;
  const MeshData& data() const { return *data_; }

 private:
  std::shared_ptr<const MeshData> data_;
};

/// A box of equal cells, each cut into 1, 2 or 6 simplices around its lower-to-upper diagonal.
/// Its sides are named xmin, xmax, ... zmax.
struct Box {
  std::vector<int> cells;
  /// Corners; the unit box if left empty.
  std::vector<double> lower = {};
  std::vector<double> upper = {};
  /// One flag for all axes, or one for each; not periodic if left empty.
  std::vector<bool> periodic = {};

  /// A real number, since three counts can overflow even 64 bits.
  double element_count() const;
};

/// Collective. Each rank makes only its own part.
Mesh box_mesh(const Box& box, const Communicator& communicator = {});

}  // namespace opflow
