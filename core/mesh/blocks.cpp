#include <opflow/core/mesh/blocks.hpp>

#include <opflow/core/element/reference_element.hpp>

namespace opflow {

std::int64_t count_nodes(const Mesh& mesh, int order) {
  std::int64_t nodes = 0;
  for (const ElementBlock& block : mesh.blocks())
    nodes += std::int64_t{block.size()} * block.shape.nodes(order);
  return nodes;
}

int most_nodes(const Mesh& mesh, int order) {
  int most = 0;
  for (const ElementBlock& block : mesh.blocks()) most = std::max(most, block.shape.nodes(order));
  return most;
}

bool is_collocated(const Mesh& mesh) {
  return mesh.blocks().size() == 1 && mesh.blocks()[0].shape.is_tensor();
}

const ReferenceElement& element_of(const Mesh& mesh, ElementShape shape, int order) {
  // At order 1, cofactors that keep constants are constant on each face, so a general hexahedron would get
  // even a linear function's gradient wrong, on however fine a mesh.
  const bool is_too_low = order == 1 && shape == ElementShape::hexahedron() && mesh.blocks()[0].any_curved;
  return reference_element(shape, order, is_collocated(mesh) && !is_too_low);
}

}  // namespace opflow
