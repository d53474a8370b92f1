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
  return reference_element(shape, order, is_collocated(mesh));
}

}  // namespace opflow
