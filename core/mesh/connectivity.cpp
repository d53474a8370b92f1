#include <opflow/core/mesh/connectivity.hpp>

#include <numeric>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/element/lattice.hpp>
#include <opflow/core/mesh/checks.hpp>
#include <opflow/core/mesh/points.hpp>
#include <opflow/core/mesh/shapes.hpp>

namespace opflow {
namespace {

using namespace points;

/// Stands for the vertices that a face of fewer than three lacks. It sorts last.
constexpr std::int32_t kNone = INT32_MAX;

std::array<std::int32_t, 3> sorted(const std::array<std::int32_t, 3>& vertices) {
  const auto [a, b, c] = vertices;
  const std::int32_t low = std::min(a, b), high = std::max(a, b);
  return {std::min(low, c), std::max(low, std::min(high, c)), std::max(high, c)};
}

int inversions(std::span<const int> permutation) {
  int count = 0;
  for (std::size_t i = 0; i < permutation.size(); ++i)
    for (std::size_t j = 0; j < i; ++j) count += permutation[j] > permutation[i] ? 1 : 0;
  return count;
}

}  // namespace

Connectivity::Connectivity(const MeshDescription& mesh)
    : mesh_(mesh),
      faces_per_element_(mesh.dimension + 1),
      lattice_(lattice(mesh.dimension, mesh.geometric_order)) {
  links_.reserve(mesh.elements.size());
  for (std::int32_t element = 0; element < mesh.element_count(); ++element)
    for (int face = 0; face < faces_per_element_; ++face)
      links_.push_back({element, static_cast<std::uint8_t>(face), 0});
  file_faces();
  for (std::int32_t vertex = 0; vertex < std::ssize(mesh.vertices); ++vertex)
    link_shared_faces(faces_from(vertex));
}

Connectivity::Vertices Connectivity::vertices_of(std::int32_t face) const {
  const int local = face % faces_per_element_;
  Vertices vertices{kNone, kNone, kNone};
  for (int k = 0; k < mesh_.dimension; ++k)
    vertices[k] = mesh_.elements[face - local + face_vertex(local, k)];
  return vertices;
}

std::span<const Connectivity::Entry> Connectivity::faces_from(std::int32_t lowest_vertex) const {
  return {entries_.begin() + starts_[lowest_vertex], entries_.begin() + starts_[lowest_vertex + 1]};
}

/// A counting sort by the lowest vertex leaves only short lists to sort by the others.
void Connectivity::file_faces() {
  const auto faces = static_cast<std::int32_t>(links_.size());
  starts_.assign(mesh_.vertices.size() + 1, 0);
  for (std::int32_t face = 0; face < faces; ++face) ++starts_[sorted(vertices_of(face))[0]];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  entries_.resize(faces);
  for (std::int32_t face = 0; face < faces; ++face) {
    const auto [lowest, second, third] = sorted(vertices_of(face));
    entries_[--starts_[lowest]] = {{second, third}, face};
  }
  const auto key = [](const Entry& entry) {
    return std::pair(std::int64_t{entry.other_vertices[0]} << 32 | entry.other_vertices[1], entry.face);
  };
  for (std::size_t vertex = 0; vertex < mesh_.vertices.size(); ++vertex)
    std::ranges::sort(entries_.begin() + starts_[vertex], entries_.begin() + starts_[vertex + 1], {}, key);
}

void Connectivity::link_shared_faces(std::span<const Entry> entries) {
  const auto tag = [&](std::size_t i) { return tag_of(mesh_, entries[i].face / faces_per_element_); };
  const auto same = [&](std::size_t i, std::size_t j) {
    return j < entries.size() && entries[i].other_vertices == entries[j].other_vertices;
  };
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (!same(i, i + 1)) continue;
    if (same(i, i + 2))
      reject(mesh_, fmt::format("elements {}, {} and {} share one face", tag(i), tag(i + 1), tag(i + 2)),
             "a face may join two elements at most: remove parts that are repeated or overlap");
    if (!link(entries[i].face, entries[i + 1].face, vertices_of(entries[i].face)))
      reject(mesh_,
             fmt::format("elements {} and {} overlap: they lie on the same side of the face that they share",
                         tag(i), tag(i + 1)),
             "remove repeated elements, or mesh that part again");
    ++i;
  }
}

/// `there` has the vertices of `other` that those of `face` meet. Links nothing, and returns false, unless
/// the elements lie on opposite sides.
bool Connectivity::link(std::int32_t face, std::int32_t other, const Vertices& there) {
  const Vertices theirs = vertices_of(other);
  const std::size_t count = mesh_.dimension;
  std::array<int, 3> forward{}, backward{};
  for (int k = 0; k < mesh_.dimension; ++k) {
    forward[k] = (there[k] == theirs[1] ? 1 : 0) + (there[k] == theirs[2] ? 2 : 0);
    backward[forward[k]] = k;
  }
  // Face f runs round a positive element in the sense (-1)^f, and neighbours run in opposite senses.
  const Link here = links_[face], behind = links_[other];
  if ((here.face + behind.face + inversions({forward.data(), count})) % 2 == 0) return false;
  if (mesh_.geometric_order > 1) check_curvature(here, behind, forward);
  links_[face] = {behind.element, behind.face,
                  static_cast<std::uint8_t>(face_orientation({forward.data(), count}))};
  links_[other] = {here.element, here.face,
                   static_cast<std::uint8_t>(face_orientation({backward.data(), count}))};
  return true;
}

/// The k-th vertex of the face `here` is the `forward[k]`-th of that `behind`, which may be a translate.
void Connectivity::check_curvature(Link here, Link behind, const std::array<int, 3>& forward) const {
  const std::array<Point, 4> corners = mesh_.corners(here.element);
  const Point shift = mesh_.corners(behind.element)[face_vertex(behind.face, forward[0])] -
                      corners[face_vertex(here.face, 0)];
  const Bounds bounds(mesh_.dimension, corners);
  const double tolerance = 1e-6 * (length(bounds.extent()) + length(shift)) + bounds.round_off();
  const std::span<const Point> ours = nodes_of(mesh_, here.element), theirs = nodes_of(mesh_, behind.element);
  for (std::size_t i = 0; i < lattice_.size(); ++i) {
    // Corners are vertices, which have checks of their own.
    if (lattice_[i][here.face] > 0 || std::ranges::max(lattice_[i]) == mesh_.geometric_order) continue;
    LatticePoint there{};
    for (int k = 0; k < mesh_.dimension; ++k)
      there[face_vertex(behind.face, forward[k])] = lattice_[i][face_vertex(here.face, k)];
    if (const double gap = length(theirs[index_of(lattice_, there)] - ours[i] - shift); gap > tolerance)
      reject(mesh_,
             fmt::format(
                 "elements {} and {} curve the face between them differently: its nodes near ({}, {}, {}) "
                 "are {:.3g} apart",
                 tag_of(mesh_, here.element), tag_of(mesh_, behind.element), ours[i][0], ours[i][1],
                 ours[i][2], gap),
             "give both the same nodes on that face; on periodic sides, translates of each other");
  }
}

std::optional<std::int32_t> Connectivity::find(std::span<const std::int32_t> vertices) const {
  Vertices padded{kNone, kNone, kNone};
  for (int k = 0; k < mesh_.dimension; ++k) padded[k] = vertices[k];
  const auto [lowest, second, third] = sorted(padded);
  const std::array others{second, third};
  const std::span<const Entry> entries = faces_from(lowest);
  const auto found = std::ranges::lower_bound(entries, others, {}, &Entry::other_vertices);
  if (found == entries.end() || found->other_vertices != others) return std::nullopt;
  return found->face;
}

bool Connectivity::join(std::int32_t face, std::int32_t other, const std::array<int, 3>& corners) {
  const Vertices theirs = vertices_of(other);
  return is_boundary(face) && is_boundary(other) &&
         link(face, other, {theirs[corners[0]], theirs[corners[1]], theirs[corners[2]]});
}

void Connectivity::check_translation(std::int32_t face, const Vertices& there) const {
  const Vertices here = vertices_of(face);
  const auto shift = [&](int k) { return mesh_.vertices[there[k]] - mesh_.vertices[here[k]]; };
  for (int k = 1; k < mesh_.dimension; ++k)
    if (length(shift(k) - shift(0)) > kPeriodicTolerance * length(shift(0)))
      reject(mesh_,
             fmt::format(
                 "a face of element {} is periodic by a rotation or scaling; only translations can be glued",
                 tag_of(mesh_, face / faces_per_element_)),
             "mesh the whole domain, or drop the periodicity and give those sides boundary conditions");
}

std::int64_t Connectivity::glue(PeriodicSide side) {
  std::ranges::sort(side);
  side.erase(std::unique(side.begin(), side.end()), side.end());
  const auto partners = [&](Vertices vertices) -> std::optional<Vertices> {
    for (int k = 0; k < mesh_.dimension; ++k) {
      const auto pair = std::ranges::lower_bound(side, vertices[k], {}, &PeriodicSide::value_type::first);
      if (pair == side.end() || pair->first != vertices[k]) return std::nullopt;
      vertices[k] = pair->second;
    }
    return vertices;
  };

  std::int64_t pairs = 0, unmatched = 0;
  for (const auto& pair : side) {
    for (const Entry& entry : faces_from(pair.first)) {
      const auto there = is_boundary(entry.face) ? partners(vertices_of(entry.face)) : std::nullopt;
      if (!there) continue;
      const auto other = find(*there);
      if (!other) unpaired_.push_back(entry.face);
      const bool free = other && *other != entry.face && is_boundary(*other);
      if (free) check_translation(entry.face, *there);
      ++(free && link(entry.face, *other, *there) ? pairs : unmatched);
    }
  }
  if (unmatched > 0)
    log_warning(
        mesh_.source,
        fmt::format("{} periodic faces have no boundary face opposite them, and stay boundaries", unmatched),
        "check that the periodic sides face each other and are meshed alike");
  return pairs;
}

std::vector<std::int32_t> Connectivity::unpaired() const {
  std::vector<std::int32_t> faces = unpaired_;
  std::erase_if(faces, [&](std::int32_t face) { return !is_boundary(face); });
  return faces;
}

}  // namespace opflow
