// Which faces meet.
#pragma once

#include <optional>

#include <opflow/core/element/lattice.hpp>
#include <opflow/core/mesh/description.hpp>

namespace opflow {

/// Links the faces of oriented elements. The mesh must outlive it.
class Connectivity {
 public:
  /// Refuses elements that overlap, meet three to a face, or curve a face differently.
  explicit Connectivity(const MeshDescription& mesh);

  /// The lowest-numbered face with these vertices, if there is one.
  std::optional<std::int32_t> find(std::span<const std::int32_t> vertices) const;
  bool is_boundary(std::int32_t face) const;

  /// Links the boundary faces of a side to their partners, and returns the number of pairs. Refuses sides
  /// that are not translates of each other.
  std::int64_t glue(PeriodicSide side);

  std::vector<Link> take_links() { return std::move(links_); }

 private:
  /// The first `dimension` entries count.
  using Vertices = std::array<std::int32_t, 3>;

  /// A face, filed under its lowest vertex.
  struct Entry {
    std::array<std::int32_t, 2> other_vertices;
    std::int32_t face;
  };

  Vertices vertices_of(std::int32_t face) const;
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
};

}  // namespace opflow
