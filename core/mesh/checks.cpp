#include <opflow/core/mesh/checks.hpp>

#include <cmath>
#include <set>

#include <fmt/ranges.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/mesh/vertex_lists.hpp>

namespace opflow {
namespace {

constexpr int kMaxGeometricOrder = 4;

void expect_entries(const MeshDescription& mesh, std::string_view name, std::size_t entries,
                    std::int64_t wanted, std::string_view fix) {
  if (static_cast<std::int64_t>(entries) != wanted)
    reject(mesh, fmt::format("{} has {} entries", name, entries), fix);
}

/// Of the elements, or of one group of faces.
void check_lists(const MeshDescription& mesh, std::string_view name, int dimension,
                 std::span<const std::int32_t> vertices, std::span<const int> counts) {
  std::int64_t sum = 0;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    sum += counts[i];
    if (shape_with(dimension, counts[i])) continue;
    std::vector<std::string> choices;
    for (const ElementShape shape : ElementShape::all(dimension))
      choices.push_back(fmt::format("{} for a {}", shape.vertices(), shape.name()));
    reject(mesh, fmt::format("item {} in {} has {} vertices", i, name, counts[i]),
           fmt::format("in vertex_counts, give {}", fmt::join(choices, ", or ")));
  }
  if (counts.size() > 1)
    return expect_entries(mesh, name, vertices.size(), sum,
                          fmt::format("give {}, the sum of its vertex_counts", sum));
  const int each = counts.empty() ? default_shape(dimension).vertices() : counts[0];
  expect_entries(mesh, name, vertices.size(), std::ssize(vertices) / each * each,
                 fmt::format("give {} for each item, or other vertex_counts", each));
}

void check_sizes(const MeshDescription& mesh) {
  if (mesh.dimension < 1 || mesh.dimension > 3)
    reject(mesh, fmt::format("the dimension is {}", mesh.dimension), "give 1, 2 or 3");
  const int order = mesh.geometric_order;
  if (order < 1 || order > kMaxGeometricOrder)
    reject(mesh, fmt::format("the geometric order is {}", order),
           fmt::format("give 1 to {}", kMaxGeometricOrder));
  check_lists(mesh, "the list of elements", mesh.dimension, mesh.elements, mesh.vertex_counts);

  const VertexLists elements = elements_of(mesh);
  const int faces = std::ranges::max(elements.shapes(), {}, &ElementShape::faces).faces();
  const std::int64_t count = elements.size(), most = most_elements(faces);
  if (count == 0 || count > most)
    reject(mesh, fmt::format("the mesh has {} elements", count), fmt::format("give 1 to {}", most));
  std::int64_t nodes = 0;
  for (std::int64_t e = 0; order > 1 && e < count; ++e) nodes += elements.shape(e).nodes(order);
  expect_entries(mesh, "the list of curved nodes", mesh.curved_nodes.size(), nodes,
                 elements.shapes().size() == 1
                     ? fmt::format("give {} for each item", nodes / count)
                     : fmt::format("give {}, which the shapes have together", nodes));
  if (!mesh.element_tags.empty())
    expect_entries(mesh, "the list of element tags", mesh.element_tags.size(), count, "give 1 for each item");
}

void complete_faces(MeshDescription& mesh) {
  std::set<int> counts;
  for (const VertexLists elements = elements_of(mesh); const ElementShape shape : elements.shapes())
    for (int face = 0; face < shape.faces(); ++face) counts.insert(shape.face(face).vertices());
  for (NamedFaces& group : mesh.faces) {
    const std::string name = "the list of faces '" + group.name + "'";
    if (group.vertex_counts.empty() && !group.vertices.empty() && counts.size() > 1)
      reject(mesh, name + " has no vertex_counts, but the elements have faces of 3 and of 4 vertices",
             "give one count for all its faces, or one for each");
    if (group.vertex_counts.empty()) group.vertex_counts = {*counts.begin()};
    check_lists(mesh, name, mesh.dimension - 1, group.vertices, group.vertex_counts);
  }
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

void check_and_complete(MeshDescription& mesh) {
  check_sizes(mesh);
  complete_faces(mesh);
  check_indices(mesh);
  check_finite(mesh, mesh.vertices);
  check_finite(mesh, mesh.curved_nodes);
  check_names(mesh, mesh.faces);
  check_names(mesh, mesh.regions);
}

}  // namespace opflow
