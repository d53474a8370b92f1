// The boundary faces of a mesh as pieces of space: which of them lie opposite each other.
#pragma once

#include <opflow/core/mesh/box_tree.hpp>
#include <opflow/core/mesh/connectivity.hpp>

namespace opflow {

/// The straight face on the corners of an element's face. A warped one has its mean normal.
struct Facet {
  Facet(const Draft& mesh, std::int32_t face);

  /// Within this distance, a point lies on the facet.
  double tolerance() const;
  /// At least the distance to the point, and exact if that lies over the facet.
  double distance_to(const Point& point) const;
  bool has_corner_at(const Point& point, double within) const;

  std::int32_t number;
  Corners corners;
  /// Outward.
  Point normal;
  double measure;
  /// Its least height. A point has the length of its element.
  double width;
};

class Surface {
 public:
  Surface(const Draft& mesh, const Connectivity& connectivity);

  const std::vector<Facet>& facets() const { return facets_; }

  bool touches(const Point& point) const;
  /// Of the facets near a point of this one that look the other way, the nearest. Null if there is none.
  const Facet* opposite(const Facet& facet, const Point& point) const;
  /// Whether a sliver of a gap lies before the facet and closes at its corners. Hanging nodes leave one if
  /// they follow a curve, or were rounded.
  bool faces_sliver(const Facet& facet) const;
  /// Two parts that were meshed apart along one curved surface cut into each other. If the point is in such a
  /// place, gives a facet of one part.
  const Facet* grazing_at(const Point& point) const;

 private:
  /// A bound on how far a smooth surface through the corners strays from the facet.
  double sagitta(const Facet& facet) const;

  std::vector<Facet> facets_;
  BoxTree tree_;
};

}  // namespace opflow
