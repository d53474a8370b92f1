#include <opflow/core/types/site.hpp>

#include <algorithm>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow::typing {

std::optional<Site> join(const Site& a, const Site& b) {
  if (a.points || b.points) {
    if (a != b && a.level != Site::Scalar && b.level != Site::Scalar) return std::nullopt;
    return a.points ? a : b;
  }
  if (a.boundary && b.boundary && a.boundary != b.boundary) return std::nullopt;
  if (a.has_grid() && b.has_grid() && a.quadrature != b.quadrature) return std::nullopt;
  const bool faces = a.has_faces() || b.has_faces(), mixed = faces && (a.has_volume() || b.has_volume());
  return Site{mixed ? Site::Mixed : std::max(a.level, b.level), a.boundary ? a.boundary : b.boundary,
              std::max(a.quadrature, b.quadrature), faces && !a.has_grid() && !b.has_grid()};
}

Site to_site(const Domain& domain) {
  switch (domain.kind) {
    case Domain::Kind::Scalar: return {Site::Scalar};
    case Domain::Kind::Element: return {Site::Element};
    case Domain::Kind::Points: return {.level = Site::Element, .points = domain};
    case Domain::Kind::Volume: return {Site::Volume, {}, domain.quadrature};
    case Domain::Kind::Faces: return {Site::Faces, {}, domain.quadrature};
    case Domain::Kind::Boundary: return {Site::Faces, domain.name, domain.quadrature};
  }
  unreachable();
}

Domain to_domain(const Site& site) {
  if (site.points) return *site.points;
  if (site.has_faces())
    return site.boundary ? Domain::boundary(*site.boundary, site.quadrature) : Domain::faces(site.quadrature);
  if (site.level == Site::Scalar) return Domain::scalar();
  return site.level == Site::Element ? Domain::element() : Domain::volume(site.quadrature);
}

std::string in_words(const Site& site) {
  if (site.points)
    return "on the " + (site.points->count ? std::to_string(site.points->count) + " " : "") + "points of \"" +
           site.points->name + '"';
  if (site.quadrature)
    return in_words({site.level, site.boundary}) + ", at the quadrature points of degree " +
           std::to_string(site.quadrature);
  switch (site.level) {
    case Site::Scalar: return "one value for the whole mesh";
    case Site::Element: return "one value an element";
    case Site::Position: return "a function of position";
    case Site::Volume: return "on the volume";
    default: return "on " + to_string(to_domain(site));
  }
}

}  // namespace opflow::typing
