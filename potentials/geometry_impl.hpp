#pragma once

#include <opflow/potentials/geometry.hpp>
#include <opflow/potentials/neighbours.hpp>
#include <opflow/potentials/symbols.hpp>

namespace opflow::potentials {

/// What the symbols for a geometry's quantities stand for. All are formulas of arrays that take no arguments,
/// so the compiler computes once what depends on them alone.
using Quantities = std::map<Quantity, Expr>;

Quantities of_curves(std::span<const Panel> panels, const Neighbours& neighbours, const Domain& domain);
Quantities of_targets(const std::string& targets, std::span<const Planar> positions,
                      const Neighbours& neighbours, const Domain& domain);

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
