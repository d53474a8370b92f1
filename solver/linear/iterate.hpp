// An approximate solution with its true residual, and the figures by which it is judged.
#pragma once

#include <opflow/solver/linear/krylov_method.hpp>

namespace opflow {

/// Residuals and corrections are in units that keep their squares within the range of the precision.
struct ResidualUnits {
  /// Of the vectors that the methods see.
  double weighed = 1;
  /// For the norm of the plain residual.
  double plain = 1;
};

/// A power of two near `peak`, so that it rounds nothing. Ordinary sizes have the unit 1.
double unit_for(double peak, DType precision);

struct Iterate {
  /// The largest magnitude of each entry, and its range of values.
  struct Extent {
    PerEntry peak;
    PerEntry range;
  };

  Field x;
  /// In its unit. The figures are not.
  Residual residual;
  /// Of the plain residual, in the space's inner product.
  double norm;
  PerEntry residual_peaks;
  /// Of the weighed residual: the root mean square, and the largest magnitude.
  double weighed_mean;
  double weighed_peak;
  Extent solution;
  /// Of the correction that led here.
  Extent change;
};

/// Makes iterates, with one application of the operator each.
class Evaluator {
 public:
  explicit Evaluator(const KrylovSpace& space);

  /// At `x` plus a method's `correction`. `given` replaces some of the space's arguments. Waits for the
  /// device.
  Iterate operator()(const Field& x, const Field& correction, const Field& rhs, const ResidualUnits& units,
                     const Fields& given) const;

 private:
  WeighingRoutine routine_;
  bool is_complex_;
};

}  // namespace opflow
