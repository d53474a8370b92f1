// Orthogonal polynomials on the interval and on simplices.
#pragma once

#include <array>
#include <vector>

#include <opflow/core/element/shape.hpp>

namespace opflow {

/// Tables are computed with more digits than they keep. That makes them right to the last place or so,
/// and tells an exact zero from a small entry.
using Extended = long double;

/// A point by its vertex functions, and zero beyond the last.
using VertexWeights = std::array<Extended, kMaxVertices>;

/// A value with its derivatives along the reference axes.
struct Jet {
  Extended value = 0;
  std::array<Extended, 3> slope{};
};

Jet operator+(Jet a, const Jet& b);
Jet operator*(Extended factor, Jet a);
Jet operator*(const Jet& a, const Jet& b);

/// The roots, in increasing order, of the Jacobi polynomial for the weight (1-x)^alpha (1+x)^beta.
std::vector<Extended> jacobi_roots(int degree, int alpha, int beta);

/// The order + 1 Legendre-Gauss-Lobatto points of [-1, 1], in increasing order.
std::vector<Extended> lobatto_points(int order);

/// The Jacobi polynomial at x, with its derivative in slope[0].
Jet jacobi(int degree, int alpha, int beta, Extended x);

/// A basis of the polynomials up to a degree, orthonormal in the mean over the simplex, at a point. They go
/// by rising degree, from the constant 1.
std::vector<Jet> orthonormal_basis(int dimension, int degree, const VertexWeights& point);

}  // namespace opflow
