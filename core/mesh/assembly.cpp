#include <opflow/core/mesh/assembly.hpp>

#include <opflow/core/mesh/checks.hpp>
#include <opflow/core/mesh/curved.hpp>

namespace opflow {
namespace {

std::vector<Group> renumbered_regions(Draft& mesh) {
  std::vector<std::int32_t> moved_to(mesh.regions.empty() ? 0 : mesh.size());
  for (std::int32_t e = 0; e < std::ssize(moved_to); ++e) moved_to[mesh.original_indices[e]] = e;
  for (Group& region : mesh.regions) {
    for (std::int64_t& element : region.members) element = moved_to[element];
    region = tidied(std::move(region));
  }
  return std::move(mesh.regions);
}

void link_faces(Draft& mesh, Conforming conforming, MeshData& data) {
  Connectivity connectivity(mesh);
  if (conforming == Conforming::Unknown) check_misfits(mesh, connectivity);
  find_named_faces(mesh, connectivity, data);
  for (PeriodicSide& side : mesh.periodic) data.whole.periodic_pairs += connectivity.glue(std::move(side));
  for (const NamedSides& sides : mesh.named_sides)
    data.whole.periodic_pairs += glue_named_sides(mesh, sides, connectivity);
  add_periodic_seams(mesh, connectivity, data);
  if (conforming == Conforming::Unknown) close_seams(mesh, connectivity, data);
  data.links = connectivity.take_links();
}

}  // namespace

MeshData assemble(MeshDescription description, Conforming conforming) {
  check_and_complete(description);
  Draft mesh(std::move(description));
  flatten(mesh);
  pin_corners(mesh);
  match_named_sides(mesh);
  if (conforming == Conforming::Unknown) align_periodic_sides(mesh);
  orient(mesh);
  straighten(mesh);
  sort_elements(mesh);
  const std::int32_t used_vertices = sort_vertices(mesh);
  add_corner_nodes(mesh);

  MeshData data{.whole = {.measure = total_measure(mesh)}, .bent_count = count_bent(mesh)};
  link_faces(mesh, conforming, data);
  data.regions = renumbered_regions(mesh);
  data.original_indices.assign(mesh.original_indices.begin(), mesh.original_indices.end());
  mesh.vertices.resize(used_vertices);
  mesh.vertices.shrink_to_fit();
  data.elements = std::move(static_cast<ElementTable&>(mesh));
  return data;
}

}  // namespace opflow
