#include <opflow/core/mesh/checks.hpp>

#include <cmath>
#include <set>

#include <fmt/ranges.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/mesh/corners.hpp>

namespace opflow {
namespace {

constexpr int kMaxGeometricOrder = 4;

void check_sizes(const MeshDescription& mesh) {
  if (mesh.dimension < 1 || mesh.dimension > 3)
    reject(mesh, fmt::format("the dimension is {}", mesh.dimension), "give 1, 2 or 3");
  if (mesh.geometric_order < 1 || mesh.geometric_order > kMaxGeometricOrder)
    reject(mesh, fmt::format("the geometric order is {}", mesh.geometric_order),
           fmt::format("give 1 to {}", kMaxGeometricOrder));
  const std::int64_t count = mesh.element_count();
  if (count == 0 || count > kMaxElements)
    reject(mesh, fmt::format("the mesh has {} elements", count), fmt::format("give 1 to {}", kMaxElements));

  const auto expect = [&](const auto& list, std::string_view name, std::int64_t items, int each) {
    if (std::ssize(list) != items * each)
      reject(mesh, fmt::format("{} has {} entries", name, list.size()),
             fmt::format("give {} for each item", each));
  };
  const ElementShape shape = shape_of(mesh);
  const int nodes = mesh.geometric_order == 1 ? 0 : shape.nodes(mesh.geometric_order);
  const int per_face = shape.common_face().vertices();
  expect(mesh.elements, "the list of elements", count, shape.vertices());
  expect(mesh.curved_nodes, "the list of curved nodes", count, nodes);
  if (!mesh.element_tags.empty()) expect(mesh.element_tags, "the list of element tags", count, 1);
  for (const NamedFaces& group : mesh.faces)
    expect(group.vertices, "the list of faces '" + group.name + "'", std::ssize(group.vertices) / per_face,
           per_face);
}

void check_indices(const MeshDescription& mesh) {
  const auto expect = [&](std::int64_t index, std::int64_t count, std::string_view user,
                          std::string_view kind) {
    if (index < 0 || index >= count)
      reject(mesh, fmt::format("{} refers to {} {}, but there are {}", user, kind, index, count),
             "count from 0");
  };
  const std::int64_t vertices = std::ssize(mesh.vertices);
  for (const std::int32_t vertex : mesh.elements) expect(vertex, vertices, "an element", "vertex");
  for (const NamedFaces& group : mesh.faces)
    for (const std::int32_t vertex : group.vertices) expect(vertex, vertices, "a named face", "vertex");
  for (const PeriodicSide& side : mesh.periodic)
    for (const auto& [vertex, partner] : side)
      for (const std::int32_t either : {vertex, partner})
        expect(either, vertices, "a periodic side", "vertex");
  for (const Group& region : mesh.regions)
    for (const std::int64_t element : region.members)
      expect(element, mesh.element_count(), "a region", "element");
}

void check_finite(const MeshDescription& mesh, const std::vector<Point>& points) {
  for (const auto& [x, y, z] : points)
    if (!std::isfinite(x) || !std::isfinite(y) || !std::isfinite(z))
      reject(mesh, fmt::format("a node lies at ({}, {}, {})", x, y, z), "give finite coordinates");
}

template <class Named>
void check_names(const MeshDescription& mesh, const std::vector<Named>& groups) {
  std::set<std::string_view> seen;
  for (const Named& group : groups)
    if (!seen.insert(group.name).second)
      reject(mesh, fmt::format("two groups are named '{}'", group.name), "join them, or rename one");
}

}  // namespace

std::uint64_t tag_of(const MeshDescription& mesh, std::int64_t element) {
  return mesh.element_tags.empty() ? element : mesh.element_tags[element];
}

std::string place_text(int dimension, const Point& place, int digits) {
  return fmt::format("({:.{}g})", fmt::join(std::span(place).first(dimension), ", "), digits);
}

void reject(const MeshDescription& mesh, std::string_view cause, std::string_view fix) {
  throw InputError(mesh.source, cause, fix);
}

void check_description(const MeshDescription& mesh) {
  check_sizes(mesh);
  check_indices(mesh);
  check_finite(mesh, mesh.vertices);
  check_finite(mesh, mesh.curved_nodes);
  check_names(mesh, mesh.faces);
  check_names(mesh, mesh.regions);
}

}  // namespace opflow
