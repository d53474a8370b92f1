#include <opflow/core/mesh/mesh.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/mesh/mesh_data.hpp>

namespace opflow {
namespace {

[[noreturn]] void refuse_index(const char* function, const char* kind, std::int64_t index,
                               std::int64_t count) {
  throw InputError(function, fmt::format("there is no {} {} among {}", kind, index, count),
                   "count from 0; on several ranks, within this rank's part");
}

/// The message is made apart, so that this inlines to one comparison.
void require_index(const char* function, const char* kind, std::int64_t index, std::int64_t count) {
  if (index < 0 || index >= count) refuse_index(function, kind, index, count);
}

}  // namespace

Corners corners_of(const Mesh& mesh, std::int64_t element) {
  return mesh.data().elements.corners_of(element);
}

Mesh::Mesh(MeshDescription description) : Mesh(assemble(std::move(description), Conforming::Unknown)) {}
Mesh::Mesh(MeshData data) : data_(std::make_shared<const MeshData>(std::move(data))) {}

const Communicator& Mesh::communicator() const { return data_->communicator; }
const Halo& Mesh::halo() const { return data_->halo; }
const std::vector<ElementBlock>& Mesh::blocks() const { return data_->elements.blocks; }
int Mesh::dimension() const { return data_->elements.dimension(); }
int Mesh::faces_per_element() const { return data_->elements.faces_per_element; }
std::int64_t Mesh::element_count() const { return data_->elements.size(); }
double Mesh::measure() const { return data_->whole.measure; }
int Mesh::geometric_order() const { return data_->elements.geometric_order; }
std::int64_t Mesh::curved_count() const { return data_->bent_count; }

std::int64_t Mesh::total_element_count() const {
  std::int64_t count = 0;
  for (const ElementBlock& block : blocks()) count += block.total;
  return count;
}

std::int64_t Mesh::affine_count() const {
  std::int64_t count = 0;
  for (const ElementBlock& block : blocks()) count += block.end - block.curved_end;
  return count;
}

std::vector<ShapeCount> Mesh::elements_by_shape() const {
  return mapped(blocks(), [](const ElementBlock& block) {
    return ShapeCount{block.shape.name(), block.shape.plural(), block.total};
  });
}

int Mesh::block_of(std::int64_t element) const {
  if (element < element_count()) return data_->elements.block_of(element);
  int block = 0;
  while (element >= blocks().at(block).ghosts_end) ++block;
  return block;
}

ElementShape Mesh::shape(std::int64_t element) const { return blocks()[block_of(element)].shape; }
bool Mesh::is_affine(std::int64_t element) const { return data_->elements.is_affine(element); }
std::span<const Point> Mesh::map_nodes(std::int64_t element) const {
  return data_->elements.nodes_of(element);
}

std::string_view Mesh::shape_name(std::int64_t element) const {
  require_index("Mesh::shape_name", "element", element, element_count());
  return shape(element).name();
}

int Mesh::vertex_count(std::int64_t element) const {
  require_index("Mesh::vertex_count", "element", element, element_count());
  return shape(element).vertices();
}

Point Mesh::vertex(std::int64_t element, int corner) const {
  const ElementTable& elements = data_->elements;
  require_index("Mesh::vertex", "element", element, elements.size());
  const std::span<const std::int32_t> vertices = elements.vertices_of(element);
  require_index("Mesh::vertex", "corner", corner, std::ssize(vertices));
  return elements.vertices[vertices[corner]];
}

std::span<const Point> Mesh::curved_nodes(std::int64_t element) const {
  require_index("Mesh::curved_nodes", "element", element, element_count());
  return geometric_order() == 1 ? std::span<const Point>() : map_nodes(element);
}

std::int64_t Mesh::original_index(std::int64_t element) const {
  require_index("Mesh::original_index", "element", element, std::ssize(data_->original_indices));
  return data_->original_indices[element];
}

std::span<const Link> Mesh::links() const { return data_->links; }

bool Mesh::is_boundary(std::int64_t face) const {
  require_index("Mesh::is_boundary", "face", face, std::ssize(data_->links));
  const Link link = data_->links[face];
  return std::int64_t{link.element} * faces_per_element() + link.face == face;
}

const std::vector<Group>& Mesh::boundaries() const { return data_->boundaries; }
const std::vector<Group>& Mesh::interfaces() const { return data_->interfaces; }
const std::vector<Group>& Mesh::regions() const { return data_->regions; }
const std::vector<Seam>& Mesh::seams() const { return data_->seams; }
std::int64_t Mesh::periodic_pairs() const { return data_->whole.periodic_pairs; }

}  // namespace opflow
