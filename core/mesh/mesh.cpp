#include <opflow/core/mesh/mesh.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/mesh/checks.hpp>
#include <opflow/core/mesh/connectivity.hpp>
#include <opflow/core/mesh/mesh_data.hpp>
#include <opflow/core/mesh/named_faces.hpp>
#include <opflow/core/mesh/ordering.hpp>
#include <opflow/core/mesh/periodic.hpp>
#include <opflow/core/mesh/seams.hpp>
#include <opflow/core/mesh/shapes.hpp>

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

std::array<Point, 4> MeshDescription::corners(std::int64_t element) const {
  require_index("MeshDescription::corners", "element", element, element_count());
  std::array<Point, 4> result{};
  for (int k = 0; k <= dimension; ++k) result[k] = vertices[elements[element * (dimension + 1) + k]];
  return result;
}

MeshData assemble(MeshDescription description, Conforming conforming) {
  check_description(description);
  flatten(description);
  pin_corners(description);
  align_periodic_sides(description);
  orient(description);
  straighten(description);

  MeshData data{{description.dimension, description.geometric_order, description.element_count()}};
  const ElementOrder order = sort_elements(description);
  data.original_indices.assign(order.origins.begin(), order.origins.end());
  data.curved_count = order.curved;
  const std::int32_t used_vertices = sort_vertices(description);
  data.whole.measure = total_measure(description);

  Connectivity connectivity(description);
  find_named_faces(description, connectivity, data);
  for (PeriodicSide& side : description.periodic)
    data.whole.periodic_pairs += connectivity.glue(std::move(side));
  add_periodic_seams(description, connectivity.unpaired(), data);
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
int Mesh::dimension() const { return data_->whole.dimension; }
std::int64_t Mesh::element_count() const { return std::ssize(data_->original_indices); }
std::int64_t Mesh::total_element_count() const { return data_->whole.elements; }
double Mesh::measure() const { return data_->whole.measure; }
int Mesh::geometric_order() const { return data_->whole.geometric_order; }
std::int64_t Mesh::curved_count() const { return data_->curved_count; }

Point Mesh::vertex(std::int64_t element, int corner) const {
  require_index("Mesh::vertex", "element", element, std::ssize(data_->original_indices));
  require_index("Mesh::vertex", "corner", corner, data_->whole.dimension + 1);
  return data_->vertices[data_->elements[element * faces_per_element() + corner]];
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
std::int64_t Mesh::stray_faces() const { return data_->whole.stray_faces; }

}  // namespace opflow
