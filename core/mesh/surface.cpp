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

std::vector<Facet> boundary_facets(const Draft& mesh, const Connectivity& connectivity) {
  const std::int64_t count = std::int64_t{mesh.size()} * mesh.faces_per_element;
  std::vector<Facet> facets;
  for (std::int32_t face = 0; face < count; ++face)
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
    for (const Point& corner : facets[i].corners) boxes[i].include(within_reach(facets[i], corner));
  return boxes;
}

auto meeting(const Bounds& bounds) {
  return [bounds](const Bounds& other) { return bounds.meets(other); };
}

}  // namespace

Facet::Facet(const Draft& mesh, std::int32_t face) : number(face) {
  const int faces = mesh.faces_per_element, local = face % faces;
  const Corners all = mesh.corners_of(face / faces);
  const ElementGeometry geometry = affine_geometry(all);
  corners = all.face(local);
  normal = geometry.normals[local];
  measure = geometry.face_measures[local];
  width = mesh.dimension() == 1 ? geometry.measure : HUGE_VAL;
  for (int k = 0; k < corners.shape.faces(); ++k) {
    const Corners ridge = corners.face(k);
    const double base = mesh.dimension() == 2 ? 1 : length(ridge[1] - ridge[0]);
    width = std::min(width, measure * (corners.shape.height_ratio(k) / base));
  }
}

double Facet::tolerance() const { return 5e-7 * width + Bounds(corners[0]).round_off(); }

double Facet::distance_to(const Point& point) const {
  const ElementShape shape = corners.shape;
  Tangents tangents = corners.tangents();
  tangents.along[shape.dimension()] = normal;
  ReferenceCoordinates shadow = corners.coordinates_of(point, tangents)
                                    .value_or(tangents.metric(shape.dimension()) * (point - corners[0]));
  if (shape.is_tensor())
    for (double& coordinate : shadow) coordinate = std::clamp(coordinate, 0.0, 1.0);
  // The weights of the point's shadow, without the negative ones, give a point of the facet.
  auto weights = shape.vertex_functions(shadow);
  double sum = 0;
  for (double& weight : weights) sum += weight = std::max(weight, 0.0);
  Point offset = corners[0] - point;
  for (int k = 1; k < shape.vertices(); ++k) offset = offset + weights[k] / sum * (corners[k] - corners[0]);
  return length(offset);
}

bool Facet::has_corner_at(const Point& point, double within) const {
  return std::ranges::any_of(corners, [&](const Point& corner) { return length(corner - point) <= within; });
}

Surface::Surface(const Draft& mesh, const Connectivity& connectivity)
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
  const Point centre = facet.corners.centre();
  const Facet* across = opposite(facet, centre);
  // One behind the facet is the far side of a thin part of the mesh.
  if (!across || dot(centre - across->corners[0], across->normal) <= 0) return false;
  const auto is_closed_at = [&](const Point& corner) {
    return tree_.any(meeting(Bounds(corner)), [&](std::size_t i) {
      return dot(facets_[i].normal, facet.normal) < -kNearlyParallel &&
             facets_[i].has_corner_at(corner, facet.tolerance());
    });
  };
  const double gap = across->distance_to(centre) / facet.width;
  return gap < kRoundedGap ? std::ranges::any_of(facet.corners, is_closed_at)
                           : gap < kReach && std::ranges::all_of(facet.corners, is_closed_at);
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
  for (const Point& corner : facet.corners)
    tree_.for_each(meeting(Bounds(corner)), [&](std::size_t i) {
      if (dot(facets_[i].normal, facet.normal) > kSmooth && facets_[i].has_corner_at(corner, 0))
        turn = std::max(turn, length(facets_[i].normal - facet.normal));
    });
  return kReach * turn * facet.width;
}

}  // namespace opflow
