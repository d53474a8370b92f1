// Sum factorisation: on a quadrilateral, a hexahedron or a prism, a matrix is applied one axis at a time.
#pragma once

#include <numeric>

#include <opflow/backends/opencl/memory_access.hpp>

namespace opflow::opencl {

/// What is left of a matrix once it has been taken apart.
struct Factors {
  /// The axis along which a line of nodes is multiplied. A matrix to or from a grid has none, and neither has
  /// one within each layer of a prism.
  std::optional<int> axis;
  /// Its columns are the nodes of a line or a layer, or the face nodes around that. With a grid, the planes
  /// across the last axis, or all faces, take the place of nodes on the grid's side.
  Matrix along;
  /// With a grid: for each axis within a plane or a face.
  std::vector<Matrix> within = {};
};

/// A kernel in which each product has all its terms along one axis, or none along any.
struct FactoredKernel {
  std::optional<int> axis_of(Id product) const { return factors.at(kernel.graph[product].matrices[0]).axis; }
  int last_axis() const { return static_cast<int>(sizes.size()) - 1; }
  /// Along the last axis. A tensor element has as many along the others.
  int lines() const { return std::reduce(sizes.begin(), sizes.end() - 1, 1, std::multiplies()); }

  kernel::Kernel kernel;
  /// The nodes along each axis.
  std::vector<int> sizes;
  /// By axis: the first of the faces that bound it.
  std::vector<int> first_faces = {};
  /// By matrix.
  std::map<int, Factors> factors = {};
};

/// Nothing unless the kernel has products on such an element, and each matrix is a Kronecker product.
std::optional<FactoredKernel> factor_products(const KernelJob& job);

/// The columns of `a`, which may be empty, and then those of `b`.
Matrix side_by_side(const Matrix& a, const Matrix& b);

/// Along each axis of a grid on a tensor element.
int points_along(Extent grid, const ReferenceElement& element);

}  // namespace opflow::opencl
