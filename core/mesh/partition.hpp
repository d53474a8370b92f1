// Cutting a mesh into a part for each rank.
#pragma once

#include <opflow/core/mesh/mesh_data.hpp>

namespace opflow {

/// Collective. Rank 0 alone calls `make`, and sends each rank its part. All throw what it throws.
Mesh distribute(const Communicator& ranks, const std::function<Mesh()>& make);

/// A part for each element, by METIS: equal work, and few faces between parts, periodic ones included.
std::vector<int> assign_parts(const Mesh& mesh, int parts);

/// A symmetric graph without loops: vertex i has the `edges` from starts[i] up to starts[i + 1].
struct WeightedGraph {
  std::vector<std::int32_t> starts{0};
  std::vector<std::int32_t> edges;
  /// By vertex.
  std::vector<std::int32_t> weights;
};

/// The vertices in an order in which their elimination makes few new edges: METIS's nested dissection.
std::vector<std::int32_t> dissect(WeightedGraph graph);

/// Takes a mesh apart. The data must outlive it.
class Cutter {
 public:
  /// `owners` has a part for each element.
  Cutter(const MeshData& mesh, std::vector<int> owners, int parts);

  /// Once for each part.
  MeshData take(int part);

 private:
  /// Positions among the mesh's groups of one kind, each with a member in the part's numbering.
  using Memberships = std::vector<std::pair<std::int32_t, std::int64_t>>;

  bool is_on_rim(std::int32_t element) const;
  std::vector<Memberships> sort_members(const std::vector<Group>& groups, int per_element) const;
  void copy_block(int part, std::size_t block, ElementTable& to);
  void copy_elements(int part, MeshData& to);
  std::vector<Neighbour> find_neighbours(int part) const;
  void link(int part, MeshData& to) const;

  const MeshData& mesh_;
  int faces_;
  std::vector<int> owners_;
  /// By part, in its order.
  std::vector<std::vector<std::int32_t>> elements_;
  /// By element: its number in its part.
  std::vector<std::int32_t> numbers_;
  /// By vertex: the last part that used it, and its number there.
  std::vector<std::pair<int, std::int32_t>> vertices_;
  // By part.
  std::vector<Memberships> boundaries_, interfaces_, interface_backs_, regions_;
};

}  // namespace opflow
