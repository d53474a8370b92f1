#include <opflow/core/element/lagrange.hpp>

#include <opflow/core/element/lattice.hpp>

namespace opflow {

Matrix lattice_interpolation(int dimension, int order, const Matrix& points) {
  const std::vector<LatticePoint> nodes = lattice(dimension, order);
  Matrix result(points.rows, static_cast<int>(nodes.size()));
  for (int i = 0; i < result.rows; ++i) {
    for (int j = 0; j < result.columns; ++j) {
      // A factor for each plane of the lattice between the node and a face: all other nodes lie on one.
      double product = 1;
      for (int vertex = 0; vertex <= dimension; ++vertex)
        for (int plane = 0; plane < nodes[j][vertex]; ++plane)
          product *= (order * points(i, vertex) - plane) / (nodes[j][vertex] - plane);
      result(i, j) = product;
    }
  }
  return result;
}

}  // namespace opflow
