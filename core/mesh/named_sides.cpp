// Periodic sides that are given by the names of two boundaries.
#include <numbers>
#include <tuple>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/base/wording.hpp>
#include <opflow/core/mesh/assembly.hpp>
#include <opflow/core/mesh/checks.hpp>
#include <opflow/core/mesh/vertex_lists.hpp>

namespace opflow {
namespace {

using namespace points;

struct SideFace {
  FaceVertices vertices;
  /// In the same order, which need not go round the face.
  Corners corners;
  Point centre;

  double least_spacing() const {
    double least = HUGE_VAL;
    for (int k = 0; k < corners.shape.vertices(); ++k)
      for (int j = 0; j < k; ++j) least = std::min(least, length(corners[k] - corners[j]));
    return least;
  }
};

/// No mesh has rows at right angles to this direction, which is shorter than 1.
double height_of(const Point& point) {
  return dot(point, {0.7, 0.5 * std::numbers::egamma, 0.2 * std::numbers::pi});
}

/// The faces of a name, each once, by the height of their centres.
std::vector<SideFace> faces_named(const Draft& mesh, const BoundaryPair& names, const std::string& name) {
  const auto group = std::ranges::find(mesh.faces, name, &NamedFaces::name);
  if (group == mesh.faces.end())
    refuse_named_sides(mesh, names, fmt::format("the mesh has no boundary '{}'", name),
                       suggest(name, names_of(mesh.faces, &NamedFaces::name)));
  const VertexLists lists = faces_of(mesh.dimension(), *group);
  if (lists.size() == 0) refuse_named_sides(mesh, names, fmt::format("'{}' has no faces", name));
  std::vector<SideFace> faces;
  for (std::int64_t i = 0; i < lists.size(); ++i) {
    const FaceVertices vertices = sorted_vertices(lists[i]);
    const Corners corners(lists.shape(i), [&](int k) { return mesh.vertices[vertices[k]]; });
    faces.push_back({vertices, corners, corners.centre()});
  }
  std::ranges::sort(faces, {},
                    [](const SideFace& face) { return std::pair(height_of(face.centre), face.vertices); });
  faces.erase(std::ranges::unique(faces, {}, &SideFace::vertices).begin(), faces.end());
  return faces;
}

Bounds bounds_of_side(const std::vector<SideFace>& faces) {
  Bounds bounds;
  for (const SideFace& face : faces) bounds.include(face.corners.bounds());
  return bounds;
}

/// Faces are matched, and not vertices, since a side may have several vertices in one place.
class FaceMatcher {
 public:
  FaceMatcher(const Draft& mesh, NamedSides& sides)
      : mesh_(mesh),
        sides_(sides),
        own_(faces_named(mesh, sides.names, sides.names.first)),
        others_(faces_named(mesh, sides.names, sides.names.second)),
        is_taken_(others_.size()) {
    const Bounds own = bounds_of_side(own_), other = bounds_of_side(others_);
    Bounds both = own;
    both.include(other);
    // Unlike a centroid, the bounds stay put if a few faces differ, so that a refusal points to those.
    shift_ = 0.5 * ((other.lower - own.lower) + (other.upper - own.upper));
    tolerance_ = both.rounding_error(length(own.extent())) + both.round_off();
    if (length(own.extent() - other.extent()) > 2 * tolerance_)
      refuse_named_sides(
          mesh, sides.names,
          fmt::format("they are no translates, since one reaches from {} to {} and the other from {} to {}",
                      text(own.lower), text(own.upper), text(other.lower), text(other.upper)));
  }

  void match() {
    for (const SideFace& face : own_) {
      // In a boundary layer, faces may be narrower than the rounding of a coordinate.
      const double tolerance = std::min(tolerance_, 0.25 * face.least_spacing());
      const SideFace* other = take_nearest(face.centre + shift_, tolerance);
      if (!other || !pair_corners(face, *other, tolerance))
        refuse_face(sides_.names.first, face.centre, sides_.names.second, shift_);
    }
    if (const auto left = std::ranges::find(is_taken_, false); left != is_taken_.end())
      refuse_face(sides_.names.second, others_[left - is_taken_.begin()].centre, sides_.names.first,
                  -1 * shift_);
  }

 private:
  std::string text(const Point& place) const { return place_text(mesh_.dimension(), place + Point{}); }

  [[noreturn]] void refuse_face(const std::string& name, const Point& centre, const std::string& other,
                                const Point& shift) const {
    refuse_named_sides(mesh_, sides_.names,
                       fmt::format("'{}' has a face at {}, and '{}' none like it at {}{}", name, text(centre),
                                   other, text(centre + shift),
                                   own_.size() == others_.size() ? ""
                                                                 : fmt::format(". They have {} and {} faces",
                                                                               own_.size(), others_.size())));
  }

  const SideFace* take_nearest(const Point& centre, double tolerance) {
    const auto height = [](const SideFace& face) { return height_of(face.centre); };
    const SideFace* nearest = nullptr;
    for (auto face = std::ranges::lower_bound(others_, height_of(centre) - tolerance, {}, height);
         face != others_.end() && height(*face) <= height_of(centre) + tolerance; ++face)
      if (const double distance = length(face->centre - centre);
          distance <= tolerance && !is_taken_[face - others_.begin()]) {
        nearest = &*face;
        tolerance = distance;
      }
    if (nearest) is_taken_[nearest - others_.data()] = true;
    return nearest;
  }

  bool pair_corners(const SideFace& face, const SideFace& other, double tolerance) {
    if (face.corners.shape != other.corners.shape) return false;
    sides_.vertex_counts.push_back(face.corners.shape.vertices());
    for (int k = 0; k < face.corners.shape.vertices(); ++k) {
      const auto partner = std::ranges::find_if(other.corners, [&](const Point& corner) {
        return length(corner - face.corners[k] - shift_) <= tolerance;
      });
      if (partner == other.corners.end()) return false;
      sides_.corners.emplace_back(face.vertices[k], other.vertices[partner - other.corners.begin()]);
    }
    return true;
  }

  const Draft& mesh_;
  NamedSides& sides_;
  std::vector<SideFace> own_, others_;
  std::vector<bool> is_taken_;
  /// From the first side to the second.
  Point shift_{};
  double tolerance_ = 0;
};

}  // namespace

void refuse_named_sides(const Draft& mesh, const BoundaryPair& names, std::string_view cause,
                        std::string_view fix) {
  reject(
      mesh, fmt::format("cannot glue '{}' to '{}': {}", names.first, names.second, cause),
      fix.empty()
          ? "name two sides that are translates of each other, and mesh them alike, as with Gmsh's Periodic"
          : fix);
}

void match_named_sides(Draft& mesh) {
  for (NamedSides& sides : mesh.named_sides) {
    if (sides.names.first == sides.names.second)
      refuse_named_sides(mesh, sides.names, "they are one boundary",
                         "give each of the two sides a name of its own");
    FaceMatcher(mesh, sides).match();
  }
}

std::int64_t glue_named_sides(const Draft& mesh, const NamedSides& sides, Connectivity& connectivity) {
  std::int64_t glued = 0;
  std::span rest(sides.corners);
  for (const int count : sides.vertex_counts) {
    const std::span pairs = rest.first(count);
    rest = rest.subspan(count);
    FaceVertices here, there;
    here.fill(kNoVertex);
    there.fill(kNoVertex);
    for (int k = 0; k < count; ++k) std::tie(here[k], there[k]) = pairs[k];
    const auto face = connectivity.find(here), other = connectivity.find(there);
    const auto refuse_face = [&](std::string_view cause, std::string_view fix = {}) {
      const Corners corners(*shape_with(mesh.dimension() - 1, count),
                            [&](int k) { return mesh.vertices[here[k]]; });
      refuse_named_sides(
          mesh, sides.names,
          fmt::format("the face at {} {}", place_text(mesh.dimension(), corners.centre()), cause), fix);
    };
    if (!face && !other) continue;  // Both are stray.
    if (!face || !other) refuse_face("or its partner belongs to no element");
    if (*face == *other) refuse_face("is in both");
    if (connectivity.behind(*face) == *other) continue;  // The file has said so too.
    if (!connectivity.is_boundary(*face) || !connectivity.is_boundary(*other))
      refuse_face("or its partner has an element on both sides already",
                  "name sides that lie on the boundary, and each of their faces in one pair only");
    if (!connectivity.link_pairs(*face, *other, pairs))
      refuse_face("has its element on the same side as its partner",
                  "name two sides that face away from each other");
    ++glued;
  }
  return glued;
}

}  // namespace opflow
