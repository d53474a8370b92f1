#include <opflow/core/mesh/connectivity.hpp>

#include <numeric>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/mesh/checks.hpp>

namespace opflow {
namespace {

using namespace points;

/// A sorting network, since the outcome of each comparison is as good as random.
inline FaceVertices in_rising_order(FaceVertices vertices) {
  const auto order = [&](int i, int j) {
    const std::int32_t low = std::min(vertices[i], vertices[j]);
    vertices[j] = std::max(vertices[i], vertices[j]);
    vertices[i] = low;
  };
  static_assert(kMaxFaceVertices == 4);
  order(0, 1), order(2, 3), order(0, 2), order(1, 3), order(1, 2);
  return vertices;
}

/// Of a face, from those of its element.
inline FaceVertices vertices_on(ElementShape shape, int face, const std::int32_t* corners) {
  const int count = shape.face(face).vertices();
  const auto vertex = [&](int k) { return k < count ? corners[shape.face_vertex(face, k)] : kNoVertex; };
  return {vertex(0), vertex(1), vertex(2), vertex(3)};
}

/// Visits each face's number and its vertices.
void for_each_face(const Draft& mesh, const auto& visit) {
  for (std::size_t b = 0; b < mesh.blocks.size(); ++b) {
    const ElementBlock& block = mesh.blocks[b];
    const ElementShape shape = block.shape;
    const std::int32_t* corners = mesh.lists[b].vertices.data();
    for (std::int32_t e = block.first; e < block.end; ++e, corners += shape.vertices())
      for (int face = 0; face < shape.faces(); ++face)
        visit(e * mesh.faces_per_element + face, vertices_on(shape, face, corners));
  }
}

}  // namespace

FaceVertices sorted_vertices(std::span<const std::int32_t> vertices) {
  FaceVertices padded;
  padded.fill(kNoVertex);
  std::ranges::copy(vertices, padded.begin());
  return in_rising_order(padded);
}

Connectivity::Connectivity(const Draft& mesh) : mesh_(mesh) {
  links_.reserve(std::int64_t{mesh.size()} * mesh.faces_per_element);
  for (const ElementBlock& block : mesh.blocks) {
    lattices_.push_back(&lattice(block.shape, mesh.geometric_order));
    const int faces = block.shape.faces();
    for (std::int32_t element = block.first; element < block.end; ++element)
      for (int face = 0; face < mesh.faces_per_element; ++face)
        links_.push_back({element, static_cast<std::uint8_t>(face < faces ? face : 0), 0});
  }
  file_faces();
  in_ranges(0, static_cast<std::int32_t>(mesh.vertices.size()), [&](std::int32_t from, std::int32_t to) {
    for (std::int32_t vertex = from; vertex < to; ++vertex) link_faces_from(vertex);
  });
}

FaceVertices Connectivity::vertices_of(Link face) const {
  return vertices_on(mesh_.shape_of(face.element), face.face, mesh_.vertices_of(face.element).data());
}

std::span<const Connectivity::Entry> Connectivity::faces_from(std::int32_t lowest_vertex) const {
  return {entries_.begin() + starts_[lowest_vertex], entries_.begin() + starts_[lowest_vertex + 1]};
}

/// A counting sort by the lowest vertex leaves only short lists to sort by the others.
void Connectivity::file_faces() {
  starts_.assign(mesh_.vertices.size() + 1, 0);
  for_each_face(mesh_,
                [&](std::int32_t, const FaceVertices& vertices) { ++starts_[in_rising_order(vertices)[0]]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  entries_.resize(starts_.back());
  for_each_face(mesh_, [&](std::int32_t face, const FaceVertices& vertices) {
    const auto [lowest, second, third, fourth] = in_rising_order(vertices);
    entries_[--starts_[lowest]] = {{second, third, fourth}, face};
  });
}

void Connectivity::link_faces_from(std::int32_t lowest_vertex) {
  const auto key = [](const Entry& entry) {
    const auto [second, third, fourth] = entry.other_vertices;
    return std::pair(std::int64_t{second} << 32 | third, std::int64_t{fourth} << 32 | entry.face);
  };
  const std::span entries(entries_.begin() + starts_[lowest_vertex],
                          entries_.begin() + starts_[lowest_vertex + 1]);
  std::ranges::sort(entries, {}, key);
  const auto tag = [&](std::size_t i) { return mesh_.tag_at_face(entries[i].face); };
  const auto same = [&](std::size_t i, std::size_t j) {
    return j < entries.size() &&
           std::ranges::equal(entries[i].other_vertices, entries[j].other_vertices, std::equal_to());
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

bool Connectivity::link_pairs(std::int32_t face, std::int32_t other,
                              std::span<const PeriodicSide::value_type> pairs) {
  FaceVertices there = vertices_of(links_[face]);
  for (std::int32_t& vertex : std::span(there).first(pairs.size()))
    vertex = std::ranges::find(pairs, vertex, &PeriodicSide::value_type::first)->second;
  return link_at(face, other, there);
}

/// `there` has the vertices of `other` that those of `face` meet.
bool Connectivity::link_at(std::int32_t face, std::int32_t other, const FaceVertices& there) {
  const Link behind = links_[other];
  const ElementShape shape = mesh_.shape_of(behind.element);
  const std::int32_t* const theirs = mesh_.vertices_of(behind.element).data();
  const auto meet = [&](int k, int image) {
    return there[k] == theirs[shape.face_vertex(behind.face, image)];
  };
  const Symmetry* orientation = shape.face(behind.face).find_symmetry(meet);
  return orientation && link(face, other, *orientation);
}

bool Connectivity::link(std::int32_t face, std::int32_t other, const Symmetry& orientation) {
  const Link here = links_[face], behind = links_[other];
  const auto sense = [&](Link side) { return mesh_.shape_of(side.element).face_sense(side.face); };
  // Neighbours run round their face in opposite senses.
  if (sense(here) * orientation.sign == sense(behind)) return false;
  if (mesh_.geometric_order > 1) check_curvature(here, behind, orientation);
  links_[face] = {behind.element, behind.face, orientation.number};
  links_[other] = {here.element, here.face, orientation.inverse};
  return true;
}

/// The face `behind` may be a translate.
void Connectivity::check_curvature(Link here, Link behind, const Symmetry& orientation) const {
  const Corners corners = mesh_.corners_of(here.element);
  const Point shift = mesh_.corners_of(behind.element).face(behind.face)[orientation.vertices[0]] -
                      corners.face(here.face)[0];
  const Bounds bounds = corners.bounds();
  const double tolerance = 1e-6 * (length(bounds.extent()) + length(shift)) + bounds.round_off();
  const std::span<const Point> ours = mesh_.nodes_of(here.element), theirs = mesh_.nodes_of(behind.element);
  const Lattice& own = *lattices_[mesh_.block_of(here.element)];
  const int* met =
      lattices_[mesh_.block_of(behind.element)]->on_faces[behind.face][orientation.number].data();
  for (const int i : own.on_faces[here.face][0]) {
    const double gap = length(theirs[*met++] - ours[i] - shift);
    // Corners are vertices, which have checks of their own.
    if (gap > tolerance && std::ranges::count(own.corners, i) == 0)
      reject(mesh_,
             fmt::format(
                 "elements {} and {} curve the face between them differently: its nodes near ({}, {}, {}) "
                 "are {:.3g} apart",
                 mesh_.tag_of(here.element), mesh_.tag_of(behind.element), ours[i][0], ours[i][1], ours[i][2],
                 gap),
             "give both the same nodes on that face; on periodic sides, translates of each other");
  }
}

std::optional<std::int32_t> Connectivity::find(std::span<const std::int32_t> vertices) const {
  const auto [lowest, second, third, fourth] = sorted_vertices(vertices);
  const std::array others{second, third, fourth};
  const std::span<const Entry> entries = faces_from(lowest);
  const auto found = std::ranges::lower_bound(entries, others, {}, &Entry::other_vertices);
  if (found == entries.end() || found->other_vertices != others) return std::nullopt;
  return found->face;
}

void Connectivity::check_translation(std::int32_t face, const FaceVertices& there) const {
  const FaceVertices here = vertices_of(links_[face]);
  const auto shift = [&](int k) { return mesh_.vertices[there[k]] - mesh_.vertices[here[k]]; };
  for (int k = 1; k < shape_of(links_[face]).vertices(); ++k)
    if (length(shift(k) - shift(0)) > kPeriodicTolerance * length(shift(0)))
      reject(mesh_,
             fmt::format(
                 "a face of element {} is periodic by a rotation or scaling; only translations can be glued",
                 mesh_.tag_at_face(face)),
             "mesh the whole domain, or drop the periodicity and give those sides boundary conditions");
}

std::int64_t Connectivity::glue(PeriodicSide side) {
  std::ranges::sort(side);
  side.erase(std::unique(side.begin(), side.end()), side.end());
  const auto partners = [&](FaceVertices vertices) -> std::optional<FaceVertices> {
    for (int k = 0; k < kMaxFaceVertices && vertices[k] != kNoVertex; ++k) {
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
