#include <opflow/core/mesh/mesh.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/mesh/assembly.hpp>
#include <opflow/core/mesh/checks.hpp>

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

std::int64_t MeshDescription::element_count() const {
  return std::ssize(elements) / shape_of(*this).vertices();
}

Corners corners_of(const Mesh& mesh, std::int64_t element) {
  const MeshData& data = mesh.data();
  const ElementShape shape = data.whole.shape;
  return {shape, [&](int k) { return data.vertices[data.elements[element * shape.vertices() + k]]; }};
}

MeshData assemble(MeshDescription description, Conforming conforming) {
  check_description(description);
  flatten(description);
  pin_corners(description);
  align_periodic_sides(description);
  orient(description);
  straighten(description);

  MeshData data{{shape_of(description), description.geometric_order, description.element_count()}};
  sort_elements(description, data);
  const std::int32_t used_vertices = sort_vertices(description);
  data.whole.measure = total_measure(description);

  Connectivity connectivity(description);
  find_named_faces(description, connectivity, data);
  for (PeriodicSide& side : description.periodic)
    data.whole.periodic_pairs += connectivity.glue(std::move(side));
  add_periodic_seams(description, connectivity, data);
  if (conforming == Conforming::Unknown) close_seams(description, connectivity, data);
  data.links = connectivity.take_links();

  for (Group& region : description.regions) data.regions.push_back(tidied(std::move(region)));
  data.vertices.assign(description.vertices.begin(), description.vertices.begin() + used_vertices);
  data.elements = std::move(description.elements);
  data.curved_nodes = std::move(description.curved_nodes);
  return data;
}

Mesh::Mesh(MeshDescription description) : Mesh(assemble(std::move(description), Conforming::Unknown)) {}
Mesh::Mesh(MeshData data) : data_(std::make_shared<const MeshData>(std::move(data))) {}

const Communicator& Mesh::communicator() const { return data_->communicator; }
const Halo& Mesh::halo() const { return data_->halo; }
ElementShape Mesh::shape() const { return data_->whole.shape; }
std::string_view Mesh::shape_name() const { return shape().name(); }
std::string_view Mesh::shape_plural() const { return shape().plural(); }
int Mesh::dimension() const { return shape().dimension(); }
int Mesh::faces_per_element() const { return shape().faces(); }
std::int64_t Mesh::element_count() const { return std::ssize(data_->original_indices); }
std::int64_t Mesh::total_element_count() const { return data_->whole.elements; }
double Mesh::measure() const { return data_->whole.measure; }
int Mesh::geometric_order() const { return data_->whole.geometric_order; }
std::int64_t Mesh::curved_count() const { return data_->curved_count; }

Point Mesh::vertex(std::int64_t element, int corner) const {
  require_index("Mesh::vertex", "element", element, std::ssize(data_->original_indices));
  require_index("Mesh::vertex", "corner", corner, shape().vertices());
  return data_->vertices[data_->elements[element * shape().vertices() + corner]];
}

std::span<const Point> Mesh::curved_nodes(std::int64_t element) const {
  require_index("Mesh::curved_nodes", "element", element, element_count());
  const std::size_t each = data_->curved_nodes.size() / element_count();
  return std::span(data_->curved_nodes).subspan(element * each, each);
}

std::int64_t Mesh::original_index(std::int64_t element) const {
  require_index("Mesh::original_index", "element", element, std::ssize(data_->original_indices));
  return data_->original_indices[element];
}

std::span<const Link> Mesh::links() const { return data_->links; }

bool Mesh::is_boundary(std::int64_t face) const {
  require_index("Mesh::is_boundary", "face", face, std::ssize(data_->links));
  const Link link = data_->links[face];
  return link.element * faces_per_element() + link.face == face;
}

const std::vector<Group>& Mesh::boundaries() const { return data_->boundaries; }
const std::vector<Group>& Mesh::interfaces() const { return data_->interfaces; }
const std::vector<Group>& Mesh::regions() const { return data_->regions; }
const std::vector<Seam>& Mesh::seams() const { return data_->seams; }
std::int64_t Mesh::periodic_pairs() const { return data_->whole.periodic_pairs; }

}  // namespace opflow
