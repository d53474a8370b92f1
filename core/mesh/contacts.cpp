// Each boundary face gets two probes. One lies just outside it, and meets an element only at a seam. The
// other lies inside its own element, and meets another only in an overlap. Every overlap is found so, since
// the region that is covered most often is bounded by boundary faces.
#include <opflow/core/mesh/contacts.hpp>

#include <mutex>
#include <unordered_set>

#include <fmt/core.h>

#include <opflow/core/base/mapped.hpp>
#include <opflow/core/base/parallel.hpp>
#include <opflow/core/mesh/checks.hpp>
#include <opflow/core/mesh/curved.hpp>
#include <opflow/core/mesh/geometry.hpp>

namespace opflow {
namespace {

using namespace points;

// As weights of corners.
/// How deep the inner probe lies, and how far from the face's rim. A shallower overlap counts as a seam.
constexpr double kDepth = 0.01;
/// How far the outer probe stays from the rim, so that it misses the other side of a sharp trailing edge.
constexpr double kMargin = 0.05;
/// Closes the cracks that round-off opens between elements.
constexpr double kSlack = 1e-10;

/// A convex polygon, a segment or a point. Each of an element's faces can cut one more corner into it.
struct Polygon {
  std::array<Point, kMaxFaceVertices + kMaxFaces> corners;
  int count = 0;

  void add(const Point& corner) {
    if (count < std::ssize(corners)) corners[count++] = corner;
  }
};

/// A flat face's is a copy of it, and a curved face has several that are points.
struct Probe {
  const Facet* facet = nullptr;
  bool is_inner = false;
  Corners corners;
};

/// On one face: the outer or the inner probe's corners, and then its centre.
Matrix probe_places(ElementShape shape, int face, bool is_inner) {
  const int count = shape.face(face).vertices();
  const double depth = is_inner ? kDepth : 0;
  Matrix places(count + 1, shape.vertices(), depth / (shape.vertices() - count));
  for (int row = 0; row <= count; ++row) {
    const double margin = row == count ? (1 - depth) / count : is_inner ? kDepth : kMargin;
    for (int k = 0; k < count; ++k)
      places(row, shape.face_vertex(face, k)) = k == row ? 1 - depth - (count - 1) * margin : margin;
  }
  return places;
}

std::vector<Probe> make_probes(const MeshDescription& mesh, std::int64_t curved, const Surface& surface) {
  const ElementShape shape = shape_of(mesh);
  std::vector<Matrix> patterns;
  std::vector<CurvedMap> maps;
  for (int face = 0; face < shape.faces(); ++face)
    for (const bool is_inner : {false, true})
      maps.emplace_back(shape, mesh.geometric_order,
                        patterns.emplace_back(probe_places(shape, face, is_inner)));
  std::vector<Probe> probes;
  probes.reserve(2 * surface.facets().size());
  for (const Facet& facet : surface.facets()) {
    const int element = facet.number / shape.faces(), face = facet.number % shape.faces();
    const Corners corners = corners_of(mesh, element);
    for (const bool is_inner : {false, true}) {
      const int pattern = 2 * face + int{is_inner};
      const double lift = is_inner ? 0 : facet.tolerance();
      const auto on_flat = [&](int row) {
        Point offset = lift * facet.normal;
        for (int k = 1; k < shape.vertices(); ++k)
          offset = offset + patterns[pattern](row, k) * (corners[k] - corners[0]);
        return corners[0] + offset;
      };
      if (element >= curved) probes.push_back({&facet, is_inner, {facet.corners.shape, on_flat}});
      for (int row = 0; element < curved && row < maps[pattern].size(); ++row) {
        const MapSample sample = maps[pattern].at(nodes_of(mesh, element), row);
        const Point outward = sample.face_vector(face);
        probes.push_back({&facet, is_inner, Corners(sample.position + lift / length(outward) * outward)});
      }
    }
  }
  return probes;
}

/// The space that an element takes up.
class Body {
 public:
  Body(const MeshDescription& mesh, std::int64_t element, const Bends* bends)
      : order_(mesh.geometric_order),
        shape_(shape_of(mesh)),
        corners_(corners_of(mesh, element)),
        bounds_(corners_.bounds()),
        metric_(corners_.tangents().metric(mesh.dimension)) {
    for (int k = 0; k < shape_.faces(); ++k) gradients_[k] = depth_gradient(shape_, k, metric_);
    if (!bends) return;
    nodes_ = nodes_of(mesh, element);
    for (int i = 0; i < std::ssize(nodes_); ++i) {
      // Between its nodes, an element bulges a little further than at them.
      const Point straight = bends->straight_position(corners_, i), bulge = 1.5 * (nodes_[i] - straight);
      bounds_.include(straight + bulge);
      for (int k = 0; k < shape_.faces(); ++k) bulges_[k] = std::max(bulges_[k], -dot(gradients_[k], bulge));
    }
  }

  /// The faces' planes rule out most of the box around a long, slanted element.
  bool may_meet(const Bounds& box) const {
    if (!bounds_.meets(box)) return false;
    const Point lower = box.lower - corners_[0], upper = box.upper - corners_[0];
    double least = HUGE_VAL;
    for (int k = 0; k < shape_.faces(); ++k) {
      double deepest = shape_.depth(k, {}) + bulges_[k] + kSlack;
      for (int axis = 0; axis < 3; ++axis)
        deepest += std::max(gradients_[k][axis] * lower[axis], gradients_[k][axis] * upper[axis]);
      least = std::min(least, deepest);
    }
    return least >= 0;
  }

  /// A point of the probe that lies in the element.
  std::optional<Point> meet(const Probe& probe) const {
    for (int k = 0; k < shape_.faces(); ++k)
      if (std::ranges::all_of(probe.corners, [&](const Point& corner) { return depth(k, corner) < 0; }))
        return std::nullopt;
    Polygon rest;
    for (const Point& corner : probe.corners) rest.add(corner);
    for (int k = 0; k < shape_.faces() && rest.count > 0; ++k) rest = clipped(rest, k);
    if (rest.count == 0) return std::nullopt;
    Point offset{};
    for (int k = 1; k < rest.count; ++k) offset = offset + (rest.corners[k] - rest.corners[0]);
    const Point centre = rest.corners[0] + 1.0 / rest.count * offset;
    return nodes_.empty() || curves_around(centre) ? std::optional(centre) : std::nullopt;
  }

 private:
  /// Negative beyond the plane that holds in face k.
  double depth(int k, const Point& point) const {
    return shape_.depth(k, {}) + dot(gradients_[k], point - corners_[0]) + bulges_[k] + kSlack;
  }

  Polygon clipped(const Polygon& polygon, int face) const {
    Polygon inside;
    for (int k = 0; k < polygon.count; ++k) {
      const Point &from = polygon.corners[k], &to = polygon.corners[(k + 1) % polygon.count];
      const double here = depth(face, from), there = depth(face, to);
      if (here >= 0) inside.add(from);
      if ((here < 0) != (there < 0)) inside.add(from + here / (here - there) * (to - from));
    }
    return inside;
  }

  bool curves_around(const Point& point) const {
    const auto at = invert_map(shape_, order_, nodes_, point, metric_ * (point - corners_[0]));
    return at && shape_.least_depth(*at) > -kSlack;
  }

  int order_;
  ElementShape shape_;
  Corners corners_;
  Bounds bounds_;
  Metric metric_;
  /// Of the depth behind each face.
  std::array<Point, kMaxFaces> gradients_{};
  /// Empty if the element is straight.
  std::span<const Point> nodes_;
  std::array<double, kMaxFaces> bulges_{};
};

struct Hit {
  std::int64_t element;
  std::size_t probe;
  Point place;

  auto operator<=>(const Hit&) const = default;
};

/// Where probes meet elements other than their own, in the order of those.
std::vector<Hit> find_hits(const MeshDescription& mesh, std::int64_t curved,
                           const std::vector<Probe>& probes) {
  constexpr std::int64_t kRun = 16, kGrain = 20'000;
  const ElementShape shape = shape_of(mesh);
  const BoxTree tree(mapped(probes, [](const Probe& probe) { return probe.corners.bounds(); }));
  const Bends bends(shape, mesh.geometric_order);
  std::vector<Hit> hits;
  std::mutex adding;

  const auto try_element = [&](std::int64_t element) {
    const Body body(mesh, element, element < curved ? &bends : nullptr);
    const auto try_probe = [&](std::size_t i) {
      if (probes[i].facet && probes[i].facet->number / shape.faces() == element) return;
      if (const std::optional<Point> place = body.meet(probes[i])) {
        const std::scoped_lock lock(adding);
        hits.push_back({element, i, *place});
      }
    };
    tree.for_each([&](const Bounds& box) { return body.may_meet(box); }, try_probe);
  };
  // Most runs of consecutive elements are far from all probes.
  const auto is_near = [&](std::int64_t first, std::int64_t end) {
    Bounds run;
    for (std::int64_t i = first * shape.vertices(); i < end * shape.vertices(); ++i)
      run.include(mesh.vertices[mesh.elements[i]]);
    return first < curved ||
           tree.any([&](const Bounds& box) { return run.meets(box); }, [](std::size_t) { return true; });
  };
  parallel_ranges(mesh.element_count(), kGrain, [&](std::int64_t from, std::int64_t to) {
    for (std::int64_t first = from; first < to; first += kRun)
      if (const std::int64_t end = std::min(first + kRun, to); is_near(first, end))
        for (std::int64_t element = first; element < end; ++element) try_element(element);
  });
  std::ranges::sort(hits);
  return hits;
}

}  // namespace

std::vector<Contact> find_contacts(const MeshDescription& mesh, std::int64_t curved, const Surface& surface) {
  const std::vector<Probe> probes = make_probes(mesh, curved, surface);
  std::vector<Contact> contacts;
  std::unordered_set<const Facet*> known;
  for (const Hit& hit : find_hits(mesh, curved, probes)) {
    const Probe& probe = probes[hit.probe];
    if (!probe.is_inner && known.contains(probe.facet)) continue;
    const Facet* grazing = surface.grazing_at(hit.place);
    if (probe.is_inner && !grazing)
      reject(
          mesh,
          fmt::format("elements {} and {} overlap at {}",
                      tag_of(mesh, probe.facet->number / shape_of(mesh).faces()), tag_of(mesh, hit.element),
                      place_text(mesh.dimension, hit.place)),
          "cut one part out of the other with Gmsh's BooleanDifference, or fuse them with BooleanFragments");
    const Facet* facet = grazing ? grazing : probe.facet;
    if (known.insert(facet).second) contacts.push_back({facet, hit.place});
  }
  return contacts;
}

std::vector<bool> are_covered(const MeshDescription& mesh, std::int64_t curved,
                              const std::vector<Point>& places) {
  const auto probes = mapped(places, [](const Point& place) { return Probe{.corners = Corners(place)}; });
  std::vector<bool> covered(places.size());
  for (const Hit& hit : find_hits(mesh, curved, probes)) covered[hit.probe] = true;
  return covered;
}

}  // namespace opflow
