// From what an MSH file says to the mesh that it means.
#include <opflow/io/mesh/gmsh.hpp>

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/mesh/checks.hpp>
#include <opflow/io/mesh/mesh_file.hpp>

namespace opflow {
namespace {

/// Keeps the first of the elements that have the same nodes, and puts it in the groups of all.
void merge_repeats(GmshFile::Elements& elements) {
  const std::size_t each = elements.type->nodes;
  const auto nodes_of = [&](std::size_t element) {
    return std::span(elements.nodes).subspan(element * each, each);
  };
  std::vector<std::size_t> order(elements.tags.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<std::size_t> first = order;
  std::ranges::sort(order, [&](std::size_t a, std::size_t b) {
    return std::ranges::equal(nodes_of(a), nodes_of(b))
               ? a < b
               : std::ranges::lexicographical_compare(nodes_of(a), nodes_of(b));
  });
  for (std::size_t i = 1; i < order.size(); ++i)
    if (std::ranges::equal(nodes_of(order[i]), nodes_of(order[i - 1]))) first[order[i]] = first[order[i - 1]];

  GmshFile::Elements merged{.type = elements.type, .groups = std::move(elements.groups)};
  std::vector<std::int64_t> moved_to(order.size());
  for (std::size_t element = 0; element < order.size(); ++element) {
    moved_to[element] = first[element] == element ? std::ssize(merged.tags) : moved_to[first[element]];
    if (first[element] != element) {
      merged.repeats[elements.tags[element]] = elements.tags[first[element]];
      continue;
    }
    merged.tags.push_back(elements.tags[element]);
    merged.entities.push_back(elements.entities[element]);
    std::ranges::copy(nodes_of(element), std::back_inserter(merged.nodes));
  }
  for (auto& [number, members] : merged.groups)
    for (std::int64_t& element : members) element = moved_to[element];
  elements = std::move(merged);
}

/// Groups that share a name become one, and a group without a name is called by its number.
std::map<std::string, std::vector<std::int64_t>> named_groups(const GmshFile& file, int dimension) {
  const auto& names = file.group_names[dimension];
  std::map<std::string, std::vector<std::int64_t>> named;
  for (const auto& [number, members] : file.elements[dimension].groups) {
    auto& all = named[names.contains(number) ? names.at(number) : fmt::format("#{}", number)];
    all.insert(all.end(), members.begin(), members.end());
  }
  return named;
}

void append_corners(const GmshType& type, const std::vector<std::int32_t>& nodes, std::int64_t element,
                    std::vector<std::int32_t>& corners) {
  for (int k = 0; k <= type.dimension; ++k) corners.push_back(nodes[element * type.nodes + k]);
}

void add_elements(const GmshFile& file, const TagIndex& index, MeshDescription& mesh) {
  const GmshFile::Elements& elements = file.elements[mesh.dimension];
  const std::vector<std::int32_t> nodes = index.find_nodes(elements.nodes, elements.tags);
  mesh.elements.reserve(elements.tags.size() * (mesh.dimension + 1));
  for (std::int64_t element = 0; element < std::ssize(elements.tags); ++element)
    append_corners(*elements.type, nodes, element, mesh.elements);
  mesh.geometric_order = elements.type->order;
  if (mesh.geometric_order > 1) mesh.curved_nodes = curved_nodes(*elements.type, nodes, mesh.vertices);
  for (auto& [name, members] : named_groups(file, mesh.dimension))
    mesh.regions.push_back({name, std::move(members)});
}

void add_faces(const GmshFile& file, const TagIndex& index, MeshDescription& mesh) {
  const GmshFile::Elements& faces = file.elements[mesh.dimension - 1];
  const std::vector<std::int32_t> nodes = index.find_nodes(faces.nodes, faces.tags);
  for (const auto& [name, members] : named_groups(file, mesh.dimension - 1)) {
    mesh.faces.push_back({name, {}});
    for (const std::int64_t face : members)
      append_corners(*faces.type, nodes, face, mesh.faces.back().vertices);
  }
  if (mesh.faces.empty() && !file.group_names[mesh.dimension - 1].empty())
    log_warning(mesh.source, "the file names boundaries, but gives them no faces",
                "version 2.2 loses its groups under -save_all: save without that option, or as 4.1");
}

void require_all_partitions(const GmshFile& file, const MeshDescription& mesh) {
  const std::set<int>& here = file.partitions[mesh.dimension];
  // Version 2.2 does not count the partitions, so only its name may give the first of several away.
  if (here.size() == 1 && (file.partition_count > 1 || has_ending(file.name, {"_1.msh"})))
    reject(mesh, fmt::format("the file holds only partition {} of a mesh", *here.begin()),
           "save the whole mesh in one file, without -part_split; opflow cuts it among the ranks itself");
}

}  // namespace

GmshFile::Elements& domain_elements(GmshFile& file) {
  for (int dimension = 3; dimension > 0; --dimension) {
    GmshFile::Elements& elements = file.elements[dimension];
    if (elements.tags.empty()) continue;
    if (file.repeats_elements && elements.groups.size() > 1) merge_repeats(elements);
    return elements;
  }
  throw InputError(file.name, "the file has no segments, triangles or tetrahedra",
                   "mesh with gmsh -1, -2 or -3, and put the domain in a physical group if there are any");
}

MeshDescription describe(GmshFile file) {
  GmshFile::Elements& elements = domain_elements(file);
  MeshDescription mesh{
      .source = file.name, .dimension = elements.type->dimension, .vertices = std::move(file.points)};
  require_all_partitions(file, mesh);
  if (mesh.dimension < file.geometry_dimension)
    log_warning(
        mesh.source,
        fmt::format("the geometry is {}-D, but the mesh only {}-D", file.geometry_dimension, mesh.dimension),
        "if that is not meant, put the domain in a physical group and mesh it again");

  const TagIndex index(file.node_tags, "node", file.name);
  add_elements(file, index, mesh);
  add_faces(file, index, mesh);
  add_periodic_sides(file, index, mesh);
  mesh.element_tags = std::move(elements.tags);
  return mesh;
}

}  // namespace opflow
