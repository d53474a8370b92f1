// Domains as inference sees them: a lattice, with two more points than a user needs.
#pragma once

#include <opflow/core/expr/type.hpp>

namespace opflow::typing {

struct Site {
  /// Scalar < Element < Position < Volume, Faces < Mixed.
  enum Level : std::uint8_t {
    Scalar,
    Element,
    Position,  ///< A function of the coordinates, which has one value on the volume and on faces alike.
    Volume,
    Faces,
    Mixed,  ///< Volume values combined with face values. It has a meaning once a side is chosen.
  };

  Level level = Scalar;
  /// Narrows Faces and Mixed to one boundary.
  std::optional<std::string> boundary;
  /// That of Domain.
  int quadrature = 0;
  /// A face value that does not come from the nodes, such as the normal. It goes with any grid.
  bool is_geometric = false;
  /// Puts a value of the level Element on points, where it goes with nothing but scalars.
  std::optional<Domain> points;

  bool has_grid() const { return level >= Volume && !is_geometric; }
  bool has_volume() const { return level == Volume || level == Mixed; }
  bool has_faces() const { return level >= Faces; }
  bool operator==(const Site&) const = default;
};

/// Nothing for two different boundaries, grids or sets of points.
std::optional<Site> join(const Site& a, const Site& b);

Site to_site(const Domain& domain);
/// A position is reported as Volume, and a mixed value as being on its faces.
Domain to_domain(const Site& site);

/// "on the volume"
std::string in_words(const Site& site);

}  // namespace opflow::typing
