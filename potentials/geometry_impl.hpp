#pragma once

#include <opflow/potentials/geometry.hpp>
#include <opflow/potentials/quantities.hpp>

namespace opflow::potentials {

/// The nodes of the curves, or one set of targets.
struct PointSet {
  Domain domain;
  std::shared_ptr<const Neighbours> neighbours;
  Quantities quantities;
};

struct Geometry::Impl {
  /// Throws an InputError, which starts with `place`, if there are no such targets.
  const PointSet& at(const std::string& targets, std::string_view place) const;

  /// Runs the programs and holds the fields. It has no mesh.
  Discretization carrier;
  /// The curves' nodes have the empty name.
  std::map<std::string, PointSet> places;
  double largest_wave_number;
  std::vector<Panel> panels;
  double data_tolerance;
};

}  // namespace opflow::potentials
