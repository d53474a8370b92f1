// Boundary faces that were probably not meant as boundaries.
#include <map>
#include <set>
#include <unordered_map>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/mesh/assembly.hpp>
#include <opflow/core/mesh/checks.hpp>
#include <opflow/core/mesh/contacts.hpp>

namespace opflow {
namespace {

using namespace points;

/// Sorts faces into seams by the boundaries that they are in.
class SeamList {
 public:
  SeamList(MeshData& data, Seam::Cause cause) : data_(data), cause_(cause) {}

  bool is_named(const Facet& facet) { return !boundaries_of(facet).empty(); }

  void add(const Facet& facet, const Facet* opposite, const Point& place) {
    std::set<std::int32_t> boundaries = boundaries_of(facet);
    if (opposite) boundaries.merge(boundaries_of(*opposite));
    const auto [known, is_new] = positions_.emplace(boundaries, data_.seams.size());
    if (is_new) data_.seams.push_back({cause_, place, {boundaries.begin(), boundaries.end()}});
  }

 private:
  std::set<std::int32_t> boundaries_of(const Facet& facet) {
    // Most meshes have no seam, and never ask.
    if (memberships_.empty())
      for (std::int32_t i = 0; i < std::ssize(data_.boundaries); ++i)
        for (const std::int64_t face : data_.boundaries[i].members) memberships_.emplace(face, i);
    std::set<std::int32_t> found;
    for (auto [entry, end] = memberships_.equal_range(facet.number); entry != end; ++entry)
      found.insert(entry->second);
    return found;
  }

  MeshData& data_;
  Seam::Cause cause_;
  std::unordered_multimap<std::int64_t, std::int32_t> memberships_;
  std::map<std::set<std::int32_t>, std::size_t> positions_;
};

/// The orientation in which the corners of two facets are the same points but for round-off, or null.
const Symmetry* same_corners(const Facet& facet, const Facet& other) {
  if (facet.corners.shape != other.corners.shape) return nullptr;
  const double tolerance = Bounds(facet.corners[0]).round_off() + 1e-8 * facet.width;
  return facet.corners.shape.find_symmetry(
      [&](int k, int image) { return length(other.corners[image] - facet.corners[k]) <= tolerance; });
}

/// Without a name no condition can make a crack of them, so they are a seam of doubled nodes.
void join_unnamed_twins(const Draft& mesh, const Surface& surface, SeamList& seams,
                        Connectivity& connectivity) {
  std::int64_t pairs = 0;
  Point place{};
  for (const Facet& facet : surface.facets()) {
    const Facet* other = surface.opposite(facet, facet.corners.centre());
    const Symmetry* orientation = other ? same_corners(facet, *other) : nullptr;
    if (!orientation || seams.is_named(facet) || seams.is_named(*other)) continue;
    if (!connectivity.is_boundary(facet.number) || !connectivity.is_boundary(other->number)) continue;
    if (connectivity.link(facet.number, other->number, *orientation) && pairs++ == 0)
      place = facet.corners.centre();
  }
  if (pairs > 0)
    log_warning(mesh.source,
                fmt::format("{} pairs of faces have doubled nodes, as at {}, and are joined", pairs,
                            place_text(mesh.dimension(), place)),
                "for a crack, put its faces in a physical group and give that a condition");
}

}  // namespace

void close_seams(const Draft& mesh, Connectivity& connectivity, MeshData& data) {
  const Surface surface(mesh, connectivity);
  std::vector<Contact> contacts = find_contacts(mesh, surface);
  for (const Facet& facet : surface.facets())
    if (surface.faces_sliver(facet)) contacts.push_back({&facet, facet.corners.centre()});
  if (contacts.empty()) return;

  SeamList seams(data, Seam::Cause::Contact);
  join_unnamed_twins(mesh, surface, seams, connectivity);
  for (const auto& [facet, place] : contacts)
    if (connectivity.is_boundary(facet->number)) seams.add(*facet, surface.opposite(*facet, place), place);
}

void add_periodic_seams(const Draft& mesh, const Connectivity& connectivity, MeshData& data) {
  SeamList seams(data, Seam::Cause::Periodic);
  for (const std::int32_t face : connectivity.unpaired()) {
    if (!connectivity.is_boundary(face)) continue;
    const Facet facet(mesh, face);
    seams.add(facet, nullptr, facet.corners.centre());
  }
}

}  // namespace opflow
