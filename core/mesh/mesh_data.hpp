#pragma once

#include <opflow/core/mesh/element_table.hpp>
#include <opflow/core/mesh/halo.hpp>

namespace opflow {

/// A named face that lies inside the mesh but belongs to no element, as on a curve that was not embedded.
struct LooseFace {
  std::string name;
  Point place;
};

/// What a Mesh holds.
struct MeshData {
  /// The same in all parts.
  struct Whole {
    double measure = 0;
    std::int64_t periodic_pairs = 0;
    std::int64_t stray_faces = 0;
  };

  Whole whole;
  ElementTable elements;
  /// A *bent* element needs more than its corners. Users call it curved.
  std::int64_t bent_count = 0;
  std::vector<std::int64_t> original_indices;
  std::vector<Link> links;
  std::vector<Group> boundaries;
  std::vector<Group> interfaces;
  /// The same faces, seen from the other side.
  std::vector<Group> interface_backs;
  std::vector<Group> regions;
  /// The same in all parts, as is the next.
  std::vector<Seam> seams;
  /// One for each name that has any.
  std::vector<LooseFace> loose_faces;
  Halo halo;
  Communicator communicator;
};

/// Whether the elements are known to meet face to face exactly, which spares the search for seams, overlaps
/// and rounded sides.
enum class Conforming : bool { Unknown, Yes };

/// Checks, orients, sorts and links the elements.
MeshData assemble(MeshDescription description, Conforming conforming);

}  // namespace opflow
