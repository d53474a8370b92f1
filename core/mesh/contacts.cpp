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

/// A plane face's is a copy of it, and any other face has several that are points.
struct Probe {
  const Facet* facet = nullptr;
  bool is_inner = false;
  Corners corners;
};

/// On one face: the outer or the inner probe's corners, and then its centre.
Matrix probe_places(ElementShape shape, int face, bool is_inner) {
  const int count = shape.face(face).vertices();
  const double depth = is_inner ? kDepth : 0;
  Matrix places(count + 1, shape.vertices());
  for (int row = 0; row <= count; ++row) {
    const double margin = row == count ? (1 - depth) / count : is_inner ? kDepth : kMargin;
    std::vector<double> weights(shape.vertices(), depth / (shape.vertices() - count));
    for (int k = 0; k < count; ++k)
      weights[shape.face_vertex(face, k)] = k == row ? 1 - depth - (count - 1) * margin : margin;
    ReferenceCoordinates at{};
    for (int k = 0; k < shape.vertices(); ++k) at = at + weights[k] * shape.vertex(k);
    std::copy_n(shape.vertex_functions(at).begin(), shape.vertices(), &places(row, 0));
  }
  return places;
}

/// Puts the outer or the inner probes on one face of one shape.
class ProbePattern {
 public:
  ProbePattern(const Draft& mesh, ElementShape shape, int face, bool is_inner)
      : mesh_(mesh),
        face_(face),
        is_inner_(is_inner),
        places_(probe_places(shape, face, is_inner)),
        map_(shape, mesh.geometric_order, places_) {}

  void add(const Facet& facet, std::vector<Probe>& probes) const {
    const std::int32_t element = facet.number / mesh_.faces_per_element;
    const double lift = is_inner_ ? 0 : facet.tolerance();
    const Corners corners = mesh_.corners_of(element);
    const Corners polygon(facet.corners.shape, [&](int row) {
      Point offset = lift * facet.normal;
      for (int k = 1; k < corners.shape.vertices(); ++k)
        offset = offset + places_(row, k) * (corners[k] - corners[0]);
      return corners[0] + offset;
    });
    if (mesh_.is_affine(element) || (!is_bent(mesh_, element) && is_plane(polygon, facet)))
      return probes.push_back({&facet, is_inner_, polygon});
    for (int row = 0; row < map_.size(); ++row) {
      const MapSample sample = map_.at(mesh_.nodes_of(element), row);
      const Point outward = sample.face_vector(face_);
      probes.push_back({&facet, is_inner_, Corners(sample.position + lift / length(outward) * outward)});
    }
  }

 private:
  static bool is_plane(const Corners& polygon, const Facet& facet) {
    if (!polygon.shape.is_tensor()) return true;
    const Point area = polygon.vector_area();
    return std::abs(dot(area, polygon[1] - polygon[0])) <= 0.1 * facet.tolerance() * length(area);
  }

  const Draft& mesh_;
  int face_;
  bool is_inner_;
  Matrix places_;
  CurvedMap map_;
};

std::vector<Probe> make_probes(const Draft& mesh, const Surface& surface) {
  // By block, and then two for each face.
  std::vector<std::vector<ProbePattern>> patterns;
  for (const ElementBlock& block : mesh.blocks) {
    patterns.emplace_back();
    for (int face = 0; face < block.shape.faces(); ++face)
      for (const bool is_inner : {false, true})
        patterns.back().emplace_back(mesh, block.shape, face, is_inner);
  }
  std::vector<Probe> probes;
  probes.reserve(2 * surface.facets().size());
  for (const Facet& facet : surface.facets()) {
    const int block = mesh.block_of(facet.number / mesh.faces_per_element),
              face = facet.number % mesh.faces_per_element;
    for (const int kind : {0, 1}) patterns[block][2 * face + kind].add(facet, probes);
  }
  return probes;
}

/// The space that an element takes up. A plane for each face holds it in.
class Body {
 public:
  Body(const Draft& mesh, std::int64_t element) : mesh_(mesh), element_(element) {
    const Corners corners = mesh.corners_of(element);
    const ElementGeometry geometry = affine_geometry(corners);
    shape_ = corners.shape;
    origin_ = corners[0];
    bounds_ = corners.bounds();
    for (int k = 0; k < shape_.faces(); ++k) {
      const double height = shape_.height_ratio(k) * geometry.measure / geometry.face_measures[k];
      gradients_[k] = -1 / height * geometry.normals[k];
      for (const Point& corner : corners)
        depths_[k] = std::max(depths_[k], -dot(gradients_[k], corner - origin_));
      depths_[k] += kSlack;
    }
    if (mesh.geometric_order > 1 && !mesh.is_affine(element)) add_bulges(corners);
  }

  /// The faces' planes rule out most of the box around a long, slanted element.
  bool may_meet(const Bounds& box) const {
    if (!bounds_.meets(box)) return false;
    const Point lower = box.lower - origin_, upper = box.upper - origin_;
    double least = HUGE_VAL;
    for (int k = 0; k < shape_.faces(); ++k) {
      double deepest = depths_[k];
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
    return mesh_.is_affine(element_) || curves_around(centre) ? std::optional(centre) : std::nullopt;
  }

 private:
  void add_bulges(const Corners& corners) {
    const Bends bends(shape_, mesh_.geometric_order);
    const std::span<const Point> nodes = mesh_.nodes_of(element_);
    const std::array<double, kMaxFaces> straight_depths = depths_;
    for (int i = 0; i < std::ssize(nodes); ++i) {
      // Between its nodes, an element bulges a little further than at them.
      const Point straight = bends.straight_position(corners, i), bulge = 1.5 * (nodes[i] - straight);
      bounds_.include(straight + bulge);
      for (int k = 0; k < shape_.faces(); ++k)
        depths_[k] = std::max(depths_[k], straight_depths[k] - dot(gradients_[k], bulge));
    }
  }

  /// Negative beyond the plane that holds in face k.
  double depth(int k, const Point& point) const { return depths_[k] + dot(gradients_[k], point - origin_); }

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
    const auto at = coordinates_in(mesh_, element_, point);
    return at && shape_.least_depth(*at) > -kSlack;
  }

  const Draft& mesh_;
  std::int64_t element_;
  ElementShape shape_;
  Point origin_;
  Bounds bounds_;
  /// Of the depth behind each plane, and its value at the origin.
  std::array<Point, kMaxFaces> gradients_{};
  std::array<double, kMaxFaces> depths_{};
};

struct Hit {
  std::int64_t element;
  std::size_t probe;
  Point place;

  auto operator<=>(const Hit&) const = default;
};

/// Where probes meet elements other than their own, in the order of those.
std::vector<Hit> find_hits(const Draft& mesh, const std::vector<Probe>& probes) {
  constexpr std::int64_t kRun = 16, kGrain = 20'000;
  const BoxTree tree(mapped(probes, [](const Probe& probe) { return probe.corners.bounds(); }));
  std::vector<Hit> hits;
  std::mutex adding;

  const auto try_element = [&](std::int64_t element) {
    const Body body(mesh, element);
    const auto try_probe = [&](std::size_t i) {
      if (probes[i].facet && probes[i].facet->number / mesh.faces_per_element == element) return;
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
    for (std::int64_t element = first; element < end; ++element) {
      if (mesh.geometric_order > 1 && !mesh.is_affine(element)) return true;
      for (const std::int32_t vertex : mesh.vertices_of(element)) run.include(mesh.vertices[vertex]);
    }
    return tree.any([&](const Bounds& box) { return run.meets(box); }, [](std::size_t) { return true; });
  };
  parallel_ranges(mesh.size(), kGrain, [&](std::int64_t from, std::int64_t to) {
    for (std::int64_t first = from; first < to; first += kRun)
      if (const std::int64_t end = std::min(first + kRun, to); is_near(first, end))
        for (std::int64_t element = first; element < end; ++element) try_element(element);
  });
  std::ranges::sort(hits);
  return hits;
}

}  // namespace

std::vector<Contact> find_contacts(const Draft& mesh, const Surface& surface) {
  const std::vector<Probe> probes = make_probes(mesh, surface);
  std::vector<Contact> contacts;
  std::unordered_set<const Facet*> known;
  for (const Hit& hit : find_hits(mesh, probes)) {
    const Probe& probe = probes[hit.probe];
    if (!probe.is_inner && known.contains(probe.facet)) continue;
    const Facet* grazing = surface.grazing_at(hit.place);
    if (probe.is_inner && !grazing)
      reject(
          mesh,
          fmt::format("elements {} and {} overlap at {}", mesh.tag_at_face(probe.facet->number),
                      mesh.tag_of(hit.element), place_text(mesh.dimension(), hit.place)),
          "cut one part out of the other with Gmsh's BooleanDifference, or fuse them with BooleanFragments");
    const Facet* facet = grazing ? grazing : probe.facet;
    if (known.insert(facet).second) contacts.push_back({facet, hit.place});
  }
  return contacts;
}

std::vector<bool> are_covered(const Draft& mesh, const std::vector<Point>& places) {
  const auto probes = mapped(places, [](const Point& place) { return Probe{.corners = Corners(place)}; });
  std::vector<bool> covered(places.size());
  for (const Hit& hit : find_hits(mesh, probes)) covered[hit.probe] = true;
  return covered;
}

}  // namespace opflow
