// What this folder must know to build the tables of a shape. Each family of shapes has a file that tells it.
#pragma once

#include <opflow/core/element/grids.hpp>
#include <opflow/core/element/polynomials.hpp>

namespace opflow {

/// Takes an element's nodal values to other points.
class Basis {
 public:
  /// One face's share of a FaceGrid, without padding.
  struct OnFace {
    Matrix interpolation, lift;
  };

  virtual ~Basis() = default;
  /// points × nodes
  virtual Matrix values(const ReferenceElement& element, const Matrix& at) const = 0;
  virtual VolumeGrid volume_grid(const ReferenceElement& element, int degree) const = 0;
  virtual std::vector<OnFace> face_grid(const ReferenceElement& element, int degree) const = 0;
};

/// These build anew at each call. The functions of the other headers share their results.
struct Family {
  Matrix (*lattice)(ElementShape, int order);
  Matrix (*lattice_interpolation)(ElementShape, int order, const Matrix& at);
  std::vector<Matrix> (*lattice_derivatives)(ElementShape, int order, const Matrix& at);
  Quadrature (*quadrature)(ElementShape, int degree);
  /// A basis that is orthonormal in the mean, at a point. It starts with the constant 1.
  std::vector<Jet> (*modes)(ElementShape, int order, const VertexWeights& at);
  /// With its nodes, matrices and basis, but no padding.
  ReferenceElement (*element)(ElementShape, int order, bool collocated);
  /// The bounds on eigenvalues. They are fitted to the spectra measured on flat elements, which are the
  /// widest for a given inradius.
  void (*add_radii)(ReferenceElement&);
};

extern const Family kSimplices, kExtrusions, kPyramids;

inline const Family& family_of(ElementShape shape) {
  return shape.is_simplex() ? kSimplices : shape == ElementShape::pyramid() ? kPyramids : kExtrusions;
}

/// An element that so far has only its nodes, and knows which of them lie on each face.
ReferenceElement element_with_nodes(ElementShape shape, int order, Matrix points);

/// The rule of a cone in so many dimensions, from that of its base. The apex is the last vertex.
Quadrature conical_product(const Quadrature& base, int dimension, int degree);

}  // namespace opflow
