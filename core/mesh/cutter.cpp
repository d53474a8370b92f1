#include <algorithm>
#include <map>
#include <unordered_map>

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
      faces_(mesh.whole.shape.faces()),
      owners_(std::move(owners)),
      elements_(parts),
      numbers_(owners_.size()),
      vertices_(mesh.vertices.size(), {-1, 0}) {
  const auto add = [&](std::int64_t first, std::int64_t end, bool on_rim) {
    for (auto e = static_cast<std::int32_t>(first); e < end; ++e) {
      if (is_on_rim(e) != on_rim) continue;
      numbers_[e] = static_cast<std::int32_t>(elements_[owners_[e]].size());
      elements_[owners_[e]].push_back(e);
    }
  };
  for (const bool on_rim : {false, true}) add(0, mesh.curved_count, on_rim);
  for (const bool on_rim : {true, false}) add(mesh.curved_count, std::ssize(owners_), on_rim);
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

void Cutter::copy_elements(int part, MeshData& to) {
  const std::size_t nodes = mesh_.curved_nodes.size() / owners_.size(),
                    corners = mesh_.whole.shape.vertices();
  for (const std::int32_t e : elements_[part]) {
    to.original_indices.push_back(mesh_.original_indices[e]);
    to.curved_count += e < mesh_.curved_count ? 1 : 0;
    std::ranges::copy(std::span(mesh_.curved_nodes).subspan(e * nodes, nodes),
                      std::back_inserter(to.curved_nodes));
    for (const std::int32_t vertex : std::span(mesh_.elements).subspan(e * corners, corners)) {
      if (vertices_[vertex].first != part) {
        vertices_[vertex] = {part, static_cast<std::int32_t>(to.vertices.size())};
        to.vertices.push_back(mesh_.vertices[vertex]);
      }
      to.elements.push_back(vertices_[vertex].second);
    }
    if (!is_on_rim(e)) continue;
    if (to.halo.rim_end == 0) to.halo.rim_first = numbers_[e];
    to.halo.rim_end = numbers_[e] + 1;
  }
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
  for (Neighbour& neighbour : to.halo.neighbours) {
    for (SharedFaces& own : neighbour.own) own.element = numbers_[own.element];
    for (SharedFaces& ghost : neighbour.ghosts)
      ghost.element = ghosts.emplace(ghost.element, count + to.halo.ghosts++).first->second;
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
