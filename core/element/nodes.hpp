// Interpolation nodes on simplices.
#pragma once

#include <vector>

#include <opflow/core/element/polynomials.hpp>

namespace opflow {

/// The points of lattice(dimension, order), moved to where they interpolate well: Legendre-Gauss-Lobatto
/// points on edges, and elsewhere those of T. Warburton, "An explicit construction of interpolation nodes
/// on the simplex", J. Eng. Math. 56 (2006).
std::vector<Barycentric> warp_and_blend_nodes(int dimension, int order);

}  // namespace opflow
