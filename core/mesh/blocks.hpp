// A mesh's elements go by shape.
#pragma once

#include <opflow/core/element/shape.hpp>
#include <opflow/core/mesh/mesh.hpp>

namespace opflow {

struct ReferenceElement;

/// The elements of one shape, by their numbers in this rank's part. Here *curved* means not affine, and so
/// includes a quadrilateral that is no parallelogram.
struct ElementBlock {
  ElementShape shape;
  /// The curved elements come first.
  std::int32_t first = 0, curved_end = 0, end = 0;
  std::int32_t ghosts_first = 0, ghosts_end = 0;
  /// The *rim* is the elements that touch a ghost. They are the last curved and the first straight ones.
  /// Without any, both numbers are `first`.
  std::int32_t rim_first = 0, rim_end = 0;

  // Of all ranks together.
  bool any_curved = false;
  std::int64_t total = 0;

  std::int32_t size() const { return end - first; }
  std::int32_t curved() const { return curved_end - first; }
  std::int32_t ghosts() const { return ghosts_end - ghosts_first; }
};

/// Those of this rank's elements together, at an order.
std::int64_t count_nodes(const Mesh& mesh, int order);
/// Of any element on any rank.
int most_nodes(const Mesh& mesh, int order);

/// Whether mass matrices are the diagonal ones of the Lobatto rule. That takes a mesh of one tensor shape:
/// where a lumped face meets an exact one, no scheme is both energy-stable and of full order.
bool is_collocated(const Mesh& mesh);

/// The reference element that one of the mesh's shapes has at this order. Hexahedra that are not all affine
/// are collocated only from order 2 on.
const ReferenceElement& element_of(const Mesh& mesh, ElementShape shape, int order);

}  // namespace opflow
