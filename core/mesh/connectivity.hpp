// Which faces meet.
#pragma once

#include <opflow/core/element/lattice.hpp>
#include <opflow/core/mesh/draft.hpp>

namespace opflow {

/// In periods: how far a periodic face may be from a translate of its partner.
inline constexpr double kPeriodicTolerance = 1e-6;

/// Those of a face, and then padding, which sorts last.
using FaceVertices = std::array<std::int32_t, kMaxFaceVertices>;
inline constexpr std::int32_t kNoVertex = INT32_MAX;

/// In rising order, which tells a face from any other.
FaceVertices sorted_vertices(std::span<const std::int32_t> vertices);

/// Links the faces of oriented elements. The mesh must outlive it.
class Connectivity {
 public:
  /// Refuses elements that overlap, meet three to a face, or curve a face differently.
  explicit Connectivity(const Draft& mesh);

  /// The lowest-numbered face with these vertices, if there is one.
  std::optional<std::int32_t> find(std::span<const std::int32_t> vertices) const;
  /// Of the face that a link points to. That of a boundary face, or of one not yet linked, points to itself.
  FaceVertices vertices_of(Link face) const;
  /// The face that this one is linked to.
  std::int32_t behind(std::int32_t face) const {
    return links_[face].element * mesh_.faces_per_element + links_[face].face;
  }
  bool is_boundary(std::int32_t face) const { return behind(face) == face; }

  /// Links two boundary faces. Does nothing, and returns false, unless their elements lie on opposite sides.
  bool link(std::int32_t face, std::int32_t other, const Symmetry& orientation);
  /// The same, where `pairs` has each vertex of `face` with the one that it meets.
  bool link_pairs(std::int32_t face, std::int32_t other, std::span<const PeriodicSide::value_type> pairs);

  /// Links the boundary faces of a side to their partners, and returns the number of pairs. Refuses sides
  /// that are not translates of each other.
  std::int64_t glue(PeriodicSide side);
  /// The faces of those sides whose vertices' partners span no face. Another side may have glued them.
  const std::vector<std::int32_t>& unpaired() const { return unpaired_; }

  std::vector<Link> take_links() { return std::move(links_); }

 private:
  /// A face, filed under its lowest vertex.
  struct Entry {
    std::array<std::int32_t, kMaxFaceVertices - 1> other_vertices;
    std::int32_t face;
  };

  ElementShape shape_of(Link face) const { return mesh_.shape_of(face.element).face(face.face); }
  std::span<const Entry> faces_from(std::int32_t lowest_vertex) const;
  void file_faces();
  void link_faces_from(std::int32_t lowest_vertex);
  bool link_at(std::int32_t face, std::int32_t other, const FaceVertices& there);

  void check_curvature(Link here, Link behind, const Symmetry& orientation) const;
  void check_translation(std::int32_t face, const FaceVertices& there) const;

  const Draft& mesh_;
  /// By block: that of the curved nodes.
  std::vector<const Lattice*> lattices_;
  std::vector<Entry> entries_;
  /// By vertex: where its entries start.
  std::vector<std::int32_t> starts_;
  std::vector<Link> links_;
  std::vector<std::int32_t> unpaired_;
};

}  // namespace opflow
