#include <opflow/core/types/site.hpp>

#include <algorithm>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow::typing {

std::optional<Site> join(const Site& a, const Site& b) {
  if (a.boundary && b.boundary && a.boundary != b.boundary) return std::nullopt;
  const bool mixed = (a.has_volume() || b.has_volume()) && (a.has_faces() || b.has_faces());
  return Site{mixed ? Site::Mixed : std::max(a.level, b.level), a.boundary ? a.boundary : b.boundary};
}

Site to_site(const Domain& domain) {
  switch (domain.kind) {
    case Domain::Kind::Scalar: return {Site::Scalar};
    case Domain::Kind::Element: return {Site::Element};
    case Domain::Kind::Volume: return {Site::Volume};
    case Domain::Kind::Faces: return {Site::Faces};
    case Domain::Kind::Boundary: return {Site::Faces, domain.boundary_name};
  }
  unreachable();
}

Domain to_domain(const Site& site) {
  if (site.has_faces()) return site.boundary ? Domain::boundary(*site.boundary) : Domain::faces();
  if (site.level == Site::Scalar) return Domain::scalar();
  return site.level == Site::Element ? Domain::element() : Domain::volume();
}

std::string in_words(const Site& site) {
  switch (site.level) {
    case Site::Scalar: return "one value for the whole mesh";
    case Site::Element: return "one value an element";
    case Site::Position: return "a function of position";
    case Site::Volume: return "on the volume";
    default: return "on " + to_string(to_domain(site));
  }
}

}  // namespace opflow::typing
