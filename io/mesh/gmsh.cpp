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
  const auto nodes_of = [&](std::size_t element) { return elements.nodes_of(element); };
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

  GmshFile::Elements merged{.groups = std::move(elements.groups)};
  std::vector<std::int64_t> moved_to(order.size());
  for (std::size_t element = 0; element < order.size(); ++element) {
    moved_to[element] = first[element] == element ? std::ssize(merged.tags) : moved_to[first[element]];
    if (first[element] != element) {
      merged.repeats[elements.tags[element]] = elements.tags[first[element]];
      continue;
    }
    merged.types.push_back(elements.types[element]);
    merged.tags.push_back(elements.tags[element]);
    merged.entities.push_back(elements.entities[element]);
    std::ranges::copy(nodes_of(element), std::back_inserter(merged.nodes));
    merged.starts.push_back(merged.nodes.size());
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

void add_elements(const GmshFile& file, const TagIndex& index, MeshDescription& mesh) {
  const GmshFile::Elements& elements = file.elements[mesh.dimension];
  const std::vector<std::int32_t> nodes = find_nodes(elements, index);
  mesh.geometric_order = elements.types[0]->order;
  mesh.elements.reserve(elements.tags.size() * elements.types[0]->shape.vertices());
  if (mesh.geometric_order > 1) mesh.curved_nodes.reserve(nodes.size());
  for (std::size_t element = 0; element < elements.tags.size(); ++element) {
    const GmshType& type = *elements.types[element];
    const auto own = std::span(nodes).subspan(elements.starts[element], type.nodes);
    mesh.vertex_counts.push_back(type.shape.vertices());
    mesh.elements.insert(mesh.elements.end(), own.begin(), own.begin() + type.shape.vertices());
    if (mesh.geometric_order > 1) append_curved_nodes(type, own, mesh.vertices, mesh.curved_nodes);
  }
  for (auto& [name, members] : named_groups(file, mesh.dimension))
    mesh.regions.push_back({name, std::move(members)});
}

void add_faces(const GmshFile& file, const TagIndex& index, MeshDescription& mesh) {
  const GmshFile::Elements& faces = file.elements[mesh.dimension - 1];
  const std::vector<std::int32_t> nodes = find_nodes(faces, index);
  for (const auto& [name, members] : named_groups(file, mesh.dimension - 1)) {
    NamedFaces named{name, {}};
    for (const std::int64_t face : members) {
      const int count = named.vertex_counts.emplace_back(faces.types[face]->shape.vertices());
      std::copy_n(&nodes[faces.starts[face]], count, std::back_inserter(named.vertices));
    }
    mesh.faces.push_back(std::move(named));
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
  throw InputError(file.name, "the file has no segments, faces or volume elements",
                   "mesh with gmsh -1, -2 or -3, and put the domain in a physical group if there are any");
}

std::vector<std::int32_t> find_nodes(const GmshFile::Elements& elements, const TagIndex& index) {
  std::vector<std::int32_t> positions;
  positions.reserve(elements.nodes.size());
  for (std::size_t element = 0; element < elements.tags.size(); ++element)
    for (const std::uint64_t node : elements.nodes_of(element))
      positions.push_back(index.find_node(node, elements.tags[element]));
  return positions;
}

MeshDescription describe(GmshFile file) {
  GmshFile::Elements& elements = domain_elements(file);
  MeshDescription mesh{
      .source = file.name, .dimension = elements.dimension(), .vertices = std::move(file.points)};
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
