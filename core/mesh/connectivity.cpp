#include <opflow/core/mesh/connectivity.hpp>

#include <numeric>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/mesh/checks.hpp>
#include <opflow/core/mesh/curved.hpp>

namespace opflow {
namespace {

using namespace points;

/// Stands for the vertices that a face lacks. It sorts last.
constexpr std::int32_t kNone = INT32_MAX;

/// The three lowest, in order.
std::array<std::int32_t, 3> lowest_of(const Connectivity::Vertices& vertices) {
  std::int32_t low = kNone, middle = kNone, high = kNone;
#pragma GCC unroll 4
  for (const std::int32_t vertex : vertices) {
    high = std::min(high, std::max(middle, vertex));
    middle = std::min(middle, std::max(low, vertex));
    low = std::min(low, vertex);
  }
  return {low, middle, high};
}

Connectivity::Vertices padded(int count, const auto& vertex) {
  Connectivity::Vertices vertices;
#pragma GCC unroll 4
  for (int k = 0; k < kMaxFaceVertices; ++k) vertices[k] = k < count ? vertex(k) : kNone;
  return vertices;
}

}  // namespace

Connectivity::Connectivity(const MeshDescription& mesh)
    : mesh_(mesh), shape_(shape_of(mesh)), lattice_(lattice(shape_, mesh.geometric_order)) {
  const std::int64_t count = mesh.element_count();
  links_.reserve(count * shape_.faces());
  for (std::int32_t element = 0; element < count; ++element)
    for (int face = 0; face < shape_.faces(); ++face)
      links_.push_back({element, static_cast<std::uint8_t>(face), 0});
  file_faces();
  for (std::int32_t vertex = 0; vertex < std::ssize(mesh.vertices); ++vertex)
    link_shared_faces(faces_from(vertex));
}

Connectivity::Vertices Connectivity::vertices_of(Link face) const {
  const std::int32_t* const corners = &mesh_.elements[std::int64_t{face.element} * shape_.vertices()];
  return padded(shape_.face(face.face).vertices(),
                [&](int k) { return corners[shape_.face_vertex(face.face, k)]; });
}

std::span<const Connectivity::Entry> Connectivity::faces_from(std::int32_t lowest_vertex) const {
  return {entries_.begin() + starts_[lowest_vertex], entries_.begin() + starts_[lowest_vertex + 1]};
}

/// A counting sort by the lowest vertex leaves only short lists to sort by the others.
void Connectivity::file_faces() {
  const auto faces = static_cast<std::int32_t>(links_.size());
  starts_.assign(mesh_.vertices.size() + 1, 0);
  for (std::int32_t face = 0; face < faces; ++face) ++starts_[lowest_of(vertices_of(links_[face]))[0]];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  entries_.resize(faces);
  for (std::int32_t face = 0; face < faces; ++face) {
    const auto [lowest, second, third] = lowest_of(vertices_of(links_[face]));
    entries_[--starts_[lowest]] = {{second, third}, face};
  }
  const auto key = [](const Entry& entry) {
    return std::pair(std::int64_t{entry.other_vertices[0]} << 32 | entry.other_vertices[1], entry.face);
  };
  for (std::size_t vertex = 0; vertex < mesh_.vertices.size(); ++vertex)
    std::ranges::sort(entries_.begin() + starts_[vertex], entries_.begin() + starts_[vertex + 1], {}, key);
}

void Connectivity::link_shared_faces(std::span<const Entry> entries) {
  const auto tag = [&](std::size_t i) { return tag_of(mesh_, entries[i].face / shape_.faces()); };
  const auto same = [&](std::size_t i, std::size_t j) {
    return j < entries.size() && entries[i].other_vertices == entries[j].other_vertices;
  };
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (!same(i, i + 1)) continue;
    if (same(i, i + 2))
      reject(mesh_, fmt::format("elements {}, {} and {} share one face", tag(i), tag(i + 1), tag(i + 2)),
             "a face may join two elements at most: remove parts that are repeated or overlap");
    if (!link_at(entries[i].face, entries[i + 1].face, vertices_of(links_[entries[i].face])))
      reject(mesh_,
             fmt::format("elements {} and {} overlap: they lie on the same side of the face that they share",
                         tag(i), tag(i + 1)),
             "remove repeated elements, or mesh that part again");
    ++i;
  }
}

/// `there` has the vertices of `other` that those of `face` meet.
bool Connectivity::link_at(std::int32_t face, std::int32_t other, const Vertices& there) {
  const Vertices theirs = vertices_of(links_[other]);
  const auto meet = [&](int k, int image) { return there[k] == theirs[image]; };
  const Symmetry* orientation = shape_.face(links_[face].face).find_symmetry(meet);
  return orientation && link(face, other, *orientation);
}

bool Connectivity::link(std::int32_t face, std::int32_t other, const Symmetry& orientation) {
  const Link here = links_[face], behind = links_[other];
  // Neighbours run round their face in opposite senses.
  if (shape_.face_sense(here.face) * orientation.sign == shape_.face_sense(behind.face)) return false;
  if (mesh_.geometric_order > 1) check_curvature(here, behind, orientation);
  links_[face] = {behind.element, behind.face, orientation.number};
  links_[other] = {here.element, here.face, orientation.inverse};
  return true;
}

/// The face `behind` may be a translate.
void Connectivity::check_curvature(Link here, Link behind, const Symmetry& orientation) const {
  const Corners corners = corners_of(mesh_, here.element);
  const Point shift = corners_of(mesh_, behind.element).face(behind.face)[orientation.vertices[0]] -
                      corners.face(here.face)[0];
  const Bounds bounds = corners.bounds();
  const double tolerance = 1e-6 * (length(bounds.extent()) + length(shift)) + bounds.round_off();
  const std::span<const Point> ours = nodes_of(mesh_, here.element), theirs = nodes_of(mesh_, behind.element);
  const int* met = lattice_.on_faces[behind.face][orientation.number].data();
  for (const int i : lattice_.on_faces[here.face][0]) {
    const double gap = length(theirs[*met++] - ours[i] - shift);
    // Corners are vertices, which have checks of their own.
    if (gap > tolerance && std::ranges::count(lattice_.corners, i) == 0)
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
  const auto [lowest, second, third] =
      lowest_of(padded(static_cast<int>(vertices.size()), [&](int k) { return vertices[k]; }));
  const std::array others{second, third};
  const std::span<const Entry> entries = faces_from(lowest);
  const auto found = std::ranges::lower_bound(entries, others, {}, &Entry::other_vertices);
  if (found == entries.end() || found->other_vertices != others) return std::nullopt;
  return found->face;
}

void Connectivity::check_translation(std::int32_t face, const Vertices& there) const {
  const Vertices here = vertices_of(links_[face]);
  const auto shift = [&](int k) { return mesh_.vertices[there[k]] - mesh_.vertices[here[k]]; };
  for (int k = 1; k < shape_.face(links_[face].face).vertices(); ++k)
    if (length(shift(k) - shift(0)) > kPeriodicTolerance * length(shift(0)))
      reject(mesh_,
             fmt::format(
                 "a face of element {} is periodic by a rotation or scaling; only translations can be glued",
                 tag_of(mesh_, face / shape_.faces())),
             "mesh the whole domain, or drop the periodicity and give those sides boundary conditions");
}

std::int64_t Connectivity::glue(PeriodicSide side) {
  std::ranges::sort(side);
  side.erase(std::unique(side.begin(), side.end()), side.end());
  const auto partners = [&](Vertices vertices) -> std::optional<Vertices> {
    for (int k = 0; k < kMaxFaceVertices && vertices[k] != kNone; ++k) {
      const auto pair = std::ranges::lower_bound(side, vertices[k], {}, &PeriodicSide::value_type::first);
      if (pair == side.end() || pair->first != vertices[k]) return std::nullopt;
      vertices[k] = pair->second;
    }
    return vertices;
  };

  std::int64_t pairs = 0, unmatched = 0;
  for (const auto& pair : side) {
    for (const Entry& entry : faces_from(pair.first)) {
      const auto there = is_boundary(entry.face) ? partners(vertices_of(links_[entry.face])) : std::nullopt;
      if (!there) continue;
      const auto other = find(*there);
      if (!other) unpaired_.push_back(entry.face);
      const bool free = other && *other != entry.face && is_boundary(*other);
      if (free) check_translation(entry.face, *there);
      ++(free && link_at(entry.face, *other, *there) ? pairs : unmatched);
    }
  }
  if (unmatched > 0)
    log_warning(
        mesh_.source,
        fmt::format("{} periodic faces have no boundary face opposite them, and stay boundaries", unmatched),
        "check that the periodic sides face each other and are meshed alike");
  return pairs;
}

}  // namespace opflow
