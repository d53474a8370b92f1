#include <algorithm>
#include <map>
#include <unordered_map>

#include <opflow/core/mesh/curved.hpp>
#include <opflow/core/mesh/partition.hpp>

namespace opflow {
namespace {

template <class Memberships>
std::vector<Group> groups_with(const std::vector<Group>& named, Memberships memberships) {
  std::vector<Group> groups(named.size());
  std::ranges::transform(named, groups.begin(), [](const Group& group) { return Group{group.name, {}}; });
  std::ranges::sort(memberships);
  for (const auto& [group, member] : memberships) groups[group].members.push_back(member);
  return groups;
}

/// Sorts by original index, and joins the entries of one element.
void join_faces(std::vector<SharedFaces>& list, const std::vector<std::int64_t>& original_indices) {
  std::ranges::sort(list, {}, [&](const SharedFaces& shared) { return original_indices[shared.element]; });
  std::vector<SharedFaces> joined;
  for (const SharedFaces& shared : list) {
    if (joined.empty() || joined.back().element != shared.element) joined.push_back(shared);
    joined.back().faces |= shared.faces;
  }
  list = std::move(joined);
}

}  // namespace

Cutter::Cutter(const MeshData& mesh, std::vector<int> owners, int parts)
    : mesh_(mesh),
      faces_(mesh.elements.faces_per_element),
      owners_(std::move(owners)),
      elements_(parts),
      numbers_(owners_.size()),
      vertices_(mesh.elements.vertices.size(), {-1, 0}) {
  const auto add = [&](std::int64_t first, std::int64_t end, bool on_rim) {
    for (auto e = static_cast<std::int32_t>(first); e < end; ++e) {
      if (is_on_rim(e) != on_rim) continue;
      numbers_[e] = static_cast<std::int32_t>(elements_[owners_[e]].size());
      elements_[owners_[e]].push_back(e);
    }
  };
  for (const ElementBlock& block : mesh.elements.blocks) {
    for (const bool on_rim : {false, true}) add(block.first, block.curved_end, on_rim);
    for (const bool on_rim : {true, false}) add(block.curved_end, block.end, on_rim);
  }
  boundaries_ = sort_members(mesh.boundaries, faces_);
  interfaces_ = sort_members(mesh.interfaces, faces_);
  interface_backs_ = sort_members(mesh.interface_backs, faces_);
  regions_ = sort_members(mesh.regions, 1);
}

bool Cutter::is_on_rim(std::int32_t element) const {
  return std::ranges::any_of(std::span(mesh_.links).subspan(std::int64_t{element} * faces_, faces_),
                             [&](const Link& link) { return owners_[link.element] != owners_[element]; });
}

std::vector<Cutter::Memberships> Cutter::sort_members(const std::vector<Group>& groups,
                                                      int per_element) const {
  std::vector<Memberships> by_part(elements_.size());
  for (std::int32_t group = 0; group < std::ssize(groups); ++group)
    for (const std::int64_t member : groups[group].members) {
      const std::int64_t element = member / per_element;
      by_part[owners_[element]].emplace_back(
          group, std::int64_t{numbers_[element]} * per_element + member % per_element);
    }
  return by_part;
}

void Cutter::copy_block(int part, std::size_t block, ElementTable& to) {
  const ElementTable& from = mesh_.elements;
  const ElementBlock& whole = from.blocks[block];
  const std::vector<std::int32_t>& members = elements_[part];
  const auto count_below = [&](std::int32_t end) {
    const auto is_below = [&](std::int32_t e) { return e < end; };
    return static_cast<std::int32_t>(std::ranges::partition_point(members, is_below) - members.begin());
  };
  ElementBlock& own = to.blocks.emplace_back(whole);
  own.first = own.rim_first = own.rim_end = count_below(whole.first);
  own.curved_end = count_below(whole.curved_end);
  own.end = count_below(whole.end);

  ElementTable::Lists& lists = to.lists.emplace_back();
  for (const std::int32_t e : std::span(members).subspan(own.first, own.size())) {
    std::ranges::copy(from.nodes_of(e), std::back_inserter(lists.nodes));
    for (const std::int32_t vertex : from.vertices_of(e)) {
      if (vertices_[vertex].first != part) {
        vertices_[vertex] = {part, static_cast<std::int32_t>(to.vertices.size())};
        to.vertices.push_back(from.vertices[vertex]);
      }
      lists.vertices.push_back(vertices_[vertex].second);
    }
    if (!is_on_rim(e)) continue;
    if (own.rim_first == own.rim_end) own.rim_first = numbers_[e];
    own.rim_end = numbers_[e] + 1;
  }
}

void Cutter::copy_elements(int part, MeshData& to) {
  const ElementTable& from = mesh_.elements;
  to.elements = {.geometric_order = from.geometric_order, .faces_per_element = faces_, .noise = from.noise};
  for (std::size_t block = 0; block < from.blocks.size(); ++block) copy_block(part, block, to.elements);
  for (const std::int32_t e : elements_[part]) to.original_indices.push_back(mesh_.original_indices[e]);
  to.bent_count = count_bent(to.elements);
}

/// With the elements' numbers in the whole mesh.
std::vector<Neighbour> Cutter::find_neighbours(int part) const {
  std::map<int, Neighbour> by_rank;
  for (const std::int32_t e : elements_[part])
    for (int face = 0; face < faces_; ++face) {
      const Link link = mesh_.links[std::int64_t{e} * faces_ + face];
      if (owners_[link.element] == part) continue;
      Neighbour& neighbour = by_rank[owners_[link.element]];
      neighbour.own.push_back({e, 1U << face});
      neighbour.ghosts.push_back({link.element, 1U << link.face});
    }
  std::vector<Neighbour> neighbours;
  for (auto& [rank, neighbour] : by_rank) {
    neighbour.rank = rank;
    join_faces(neighbour.own, mesh_.original_indices);
    join_faces(neighbour.ghosts, mesh_.original_indices);
    neighbours.push_back(std::move(neighbour));
  }
  return neighbours;
}

void Cutter::link(int part, MeshData& to) const {
  const auto count = static_cast<std::int32_t>(elements_[part].size());
  std::unordered_map<std::int32_t, std::int32_t> ghosts;
  to.halo.neighbours = find_neighbours(part);
  for (ElementBlock& block : to.elements.blocks) {
    block.ghosts_first = count + to.halo.ghosts;
    for (const Neighbour& neighbour : to.halo.neighbours)
      for (const SharedFaces& ghost : neighbour.ghosts)
        if (mesh_.elements.shape_of(ghost.element) == block.shape)
          ghosts.emplace(ghost.element, count + to.halo.ghosts++);
    block.ghosts_end = count + to.halo.ghosts;
  }
  for (Neighbour& neighbour : to.halo.neighbours) {
    for (SharedFaces& own : neighbour.own) own.element = numbers_[own.element];
    for (SharedFaces& ghost : neighbour.ghosts) ghost.element = ghosts.at(ghost.element);
  }
  for (const std::int32_t e : elements_[part])
    for (Link link : std::span(mesh_.links).subspan(std::int64_t{e} * faces_, faces_)) {
      link.element = owners_[link.element] == part ? numbers_[link.element] : ghosts.at(link.element);
      to.links.push_back(link);
    }
}

MeshData Cutter::take(int part) {
  MeshData data{.whole = mesh_.whole,
                .boundaries = groups_with(mesh_.boundaries, std::move(boundaries_[part])),
                .interfaces = groups_with(mesh_.interfaces, std::move(interfaces_[part])),
                .interface_backs = groups_with(mesh_.interface_backs, std::move(interface_backs_[part])),
                .regions = groups_with(mesh_.regions, std::move(regions_[part])),
                .seams = mesh_.seams,
                .loose_faces = mesh_.loose_faces};
  copy_elements(part, data);
  link(part, data);
  return data;
}

}  // namespace opflow
