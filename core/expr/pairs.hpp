// Sums over pairs of nodes on the lines of an element. A formula of faces serves for a pair as well, with
// one node for the interior and the other for the exterior.
#pragma once

#include <opflow/core/expr/language.hpp>
#include <opflow/core/expr/op.hpp>

namespace opflow {

/// Whether the mesh is all straight segments, or all collocated quadrilaterals or hexahedra. It is known when
/// compiling, and the branch of a where() that it rules out is never compiled.
Expr has_lines();

enum class Pairs : std::uint8_t {
  Symmetric,  ///< Each pair is computed once.
  OneSided,   ///< From both sides, as a flux with nonconservative terms needs.
};

// These two give the volume's part of a divergence: dq/dt = -differences - lumped_lift(common flux).

/// The sum of 2 D_ij flux(i, j) over the other nodes j. The normal is the mean metric, not a unit vector.
Expr flux_differences(const Expr& flux, Pairs pairs = Pairs::Symmetric);
/// Finite volumes around the nodes. The normal is a unit vector, and keeps constants on curved elements.
Expr subcell_differences(const Expr& flux, Pairs pairs = Pairs::Symmetric);
/// lift() with Lobatto's weights for the mass matrix. On a mesh with lines it differs only on segments.
Expr lumped_lift(const Expr& e);

/// A formula of faces, with the interior on both sides.
Expr between_equals(const Expr& flux);
/// The same on the volume, with the first axis for the normal. It also takes a wave speed.
Expr along_first_axis(const Expr& e);
/// The largest that it is along any axis.
Expr largest_along_axes(const Expr& e);
/// The flux, with an axis more, that a two-point flux is consistent with.
Expr consistent_flux(const Expr& two_point_flux);

inline bool is_pair_sum(Op op) { return op == Op::FluxDifferences || op == Op::SubcellDifferences; }

}  // namespace opflow
