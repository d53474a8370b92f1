// Which faces meet.
#pragma once

#include <optional>

#include <opflow/core/element/lattice.hpp>
#include <opflow/core/mesh/description.hpp>

namespace opflow {

/// In periods: how far a periodic face may be from a translate of its partner.
inline constexpr double kPeriodicTolerance = 1e-6;

/// Links the faces of oriented elements. The mesh must outlive it.
class Connectivity {
 public:
  /// The first `dimension` entries count.
  using Vertices = std::array<std::int32_t, 3>;

  /// Refuses elements that overlap, meet three to a face, or curve a face differently.
  explicit Connectivity(const MeshDescription& mesh);

  /// The lowest-numbered face with these vertices, if there is one.
  std::optional<std::int32_t> find(std::span<const std::int32_t> vertices) const;
  Vertices vertices_of(std::int32_t face) const;
  /// The face that this one is linked to.
  std::int32_t behind(std::int32_t face) const {
    return links_[face].element * faces_per_element_ + links_[face].face;
  }
  bool is_boundary(std::int32_t face) const { return behind(face) == face; }

  /// Links two faces if both are on the boundary and face each other. This one's k-th corner is the other's
  /// `corners[k]`-th.
  bool join(std::int32_t face, std::int32_t other, const std::array<int, 3>& corners);

  /// Links the boundary faces of a side to their partners, and returns the number of pairs. Refuses sides
  /// that are not translates of each other.
  std::int64_t glue(PeriodicSide side);
  /// The boundary faces of those sides whose vertices' partners span no face.
  std::vector<std::int32_t> unpaired() const;

  std::vector<Link> take_links() { return std::move(links_); }

 private:
  /// A face, filed under its lowest vertex.
  struct Entry {
    std::array<std::int32_t, 2> other_vertices;
    std::int32_t face;
  };

  std::span<const Entry> faces_from(std::int32_t lowest_vertex) const;
  void file_faces();
  void link_shared_faces(std::span<const Entry> entries);
  bool link(std::int32_t face, std::int32_t other, const Vertices& there);
  void check_curvature(Link here, Link behind, const std::array<int, 3>& forward) const;
  void check_translation(std::int32_t face, const Vertices& there) const;

  const MeshDescription& mesh_;
  int faces_per_element_;
  /// Of the curved nodes.
  std::vector<LatticePoint> lattice_;
  std::vector<Entry> entries_;
  /// By vertex: where its entries start.
  std::vector<std::int32_t> starts_;
  std::vector<Link> links_;
  std::vector<std::int32_t> unpaired_;
};

}  // namespace opflow
