#include <opflow/core/mesh/surface.hpp>

#include <opflow/core/mesh/geometry.hpp>

namespace opflow {
namespace {

using namespace points;

// Cosines of angles between facets.
/// Beyond this they meet in a corner, and do not follow one smooth surface.
constexpr double kSmooth = 0.6;
/// Within this they could be a chord of a curve, and the chord of half of it.
constexpr double kNearlyParallel = 0.95;

// In widths of a facet.
/// The largest sagitta.
constexpr double kReach = 0.25;
/// Rounding opens such gaps, and no trailing edge is so sharp.
constexpr double kRoundedGap = 1e-4;

std::vector<Facet> boundary_facets(const MeshDescription& mesh, const Connectivity& connectivity) {
  std::vector<Facet> facets;
  for (std::int32_t face = 0; face < std::ssize(mesh.elements); ++face)
    if (connectivity.is_boundary(face)) facets.emplace_back(mesh, face);
  return facets;
}

Bounds within_reach(const Facet& facet, const Point& point) {
  Bounds bounds;
  for (const double side : {-kReach, kReach}) bounds.include(point + side * facet.width * facet.normal);
  return bounds.widened(facet.tolerance());
}

std::vector<Bounds> reaches_of(const std::vector<Facet>& facets) {
  std::vector<Bounds> boxes(facets.size());
  for (std::size_t i = 0; i < facets.size(); ++i)
    for (int k = 0; k < facets[i].corner_count; ++k)
      boxes[i].include(within_reach(facets[i], facets[i].corners[k]));
  return boxes;
}

auto meeting(const Bounds& bounds) {
  return [bounds](const Bounds& other) { return bounds.meets(other); };
}

}  // namespace

Facet::Facet(const MeshDescription& mesh, std::int32_t face) : number(face), corner_count(mesh.dimension) {
  const int local = face % (mesh.dimension + 1);
  const std::array<Point, 4> all = mesh.corners(face / (mesh.dimension + 1));
  const ElementGeometry geometry = simplex_geometry(mesh.dimension, all);
  for (int k = 0; k < corner_count; ++k) corners[k] = all[face_vertex(local, k)];
  normal = geometry.normals[local];
  measure = geometry.face_measures[local];
  width = corner_count == 1 ? geometry.measure : measure;
  if (corner_count < 3) return;
  const auto& [a, b, c] = corners;
  width *= 2 / std::max({length(b - a), length(c - b), length(a - c)});
}

Point Facet::centre() const { return 1.0 / corner_count * (corners[0] + corners[1] + corners[2]); }

double Facet::tolerance() const { return 5e-7 * width + Bounds(corners[0]).round_off(); }

double Facet::distance_to(const Point& point) const {
  // The facet is the base of a simplex whose tip lies straight above its first corner.
  std::array<Point, 4> simplex{corners[0], corners[1], corners[2]};
  simplex[corner_count] = corners[0] + width * normal;
  const ElementGeometry geometry = simplex_geometry(corner_count, simplex);
  std::array<double, 3> weights{1};
  for (int k = 1; k < corner_count; ++k) {
    weights[k] = dot(geometry.metric[k - 1], point - corners[0]);
    weights[0] -= weights[k];
  }
  for (double& weight : weights) weight = std::max(weight, 0.0);
  Point offset = corners[0] - point;
  for (int k = 1; k < corner_count; ++k)
    offset = offset + weights[k] / (weights[0] + weights[1] + weights[2]) * (corners[k] - corners[0]);
  return length(offset);
}

std::optional<int> Facet::corner_at(const Point& point, double within) const {
  for (int k = 0; k < corner_count; ++k)
    if (length(corners[k] - point) <= within) return k;
  return std::nullopt;
}

Surface::Surface(const MeshDescription& mesh, const Connectivity& connectivity)
    : facets_(boundary_facets(mesh, connectivity)), tree_(reaches_of(facets_)) {}

bool Surface::touches(const Point& point) const {
  return tree_.any(meeting(Bounds(point)), [&](std::size_t i) {
    return facets_[i].distance_to(point) <= facets_[i].tolerance() + sagitta(facets_[i]);
  });
}

const Facet* Surface::opposite(const Facet& facet, const Point& point) const {
  const Facet* nearest = nullptr;
  double least = HUGE_VAL;
  tree_.for_each(meeting(within_reach(facet, point)), [&](std::size_t i) {
    if (dot(facets_[i].normal, facet.normal) > -kSmooth) return;
    if (const double distance = facets_[i].distance_to(point); distance < least) {
      least = distance;
      nearest = &facets_[i];
    }
  });
  return nearest;
}

bool Surface::faces_sliver(const Facet& facet) const {
  const Point centre = facet.centre();
  const Facet* across = opposite(facet, centre);
  // One behind the facet is the far side of a thin part of the mesh.
  if (!across || dot(centre - across->corners[0], across->normal) <= 0) return false;
  const auto is_closed_at = [&](const Point& corner) {
    return tree_.any(meeting(Bounds(corner)), [&](std::size_t i) {
      return dot(facets_[i].normal, facet.normal) < -kNearlyParallel &&
             facets_[i].corner_at(corner, facet.tolerance());
    });
  };
  const double gap = across->distance_to(centre) / facet.width;
  const auto corners = std::span(facet.corners).first(facet.corner_count);
  return gap < kRoundedGap ? std::ranges::any_of(corners, is_closed_at)
                           : gap < kReach && std::ranges::all_of(corners, is_closed_at);
}

const Facet* Surface::grazing_at(const Point& point) const {
  const Facet* found = nullptr;
  tree_.any(meeting(Bounds(point)), [&](std::size_t i) {
    const Facet &one = facets_[i], *other = opposite(one, point);
    if (other && one.distance_to(point) + other->distance_to(point) < sagitta(one) + sagitta(*other))
      found = &one;
    return found != nullptr;
  });
  return found;
}

double Surface::sagitta(const Facet& facet) const {
  double turn = 0;
  for (const Point& corner : std::span(facet.corners).first(facet.corner_count))
    tree_.for_each(meeting(Bounds(corner)), [&](std::size_t i) {
      if (dot(facets_[i].normal, facet.normal) > kSmooth && facets_[i].corner_at(corner, 0))
        turn = std::max(turn, length(facets_[i].normal - facet.normal));
    });
  return kReach * turn * facet.width;
}

}  // namespace opflow
