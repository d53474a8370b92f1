// The combinatorics of a simplex: its equally spaced points, its faces, and how two faces meet.
#pragma once

#include <array>
#include <span>
#include <vector>

#include <opflow/core/element/matrix.hpp>

namespace opflow {

/// Barycentric coordinates times the order: a count for each vertex, and zero beyond the last.
using LatticePoint = std::array<int, 4>;

/// The number of lattice points, and of polynomials in a basis of that degree.
int lattice_size(int dimension, int order);

/// All points, those inside one vertex, edge or face together and the interior last. A face's points
/// thus come in few runs, and in the order of the lattice one dimension down.
std::vector<LatticePoint> lattice(int dimension, int order);

/// The position of a point that `points` holds.
int index_of(const std::vector<LatticePoint>& points, const LatticePoint& point);

/// points × vertices
Matrix barycentric_coordinates(const std::vector<LatticePoint>& points, int dimension);

/// Face f has every vertex but f, in increasing order. This is its k-th.
constexpr int face_vertex(int face, int k) { return k < face ? k : k + 1; }

/// Numbers the ways in which two faces meet, from 0 for the identity: this side's k-th face vertex is
/// the other side's `positions[k]`-th.
int face_orientation(std::span<const int> positions);

}  // namespace opflow
