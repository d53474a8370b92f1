#pragma once

#include <opflow/solver/multigrid/aggregation.hpp>
#include <opflow/solver/sparse/device_algebra.hpp>

namespace opflow {

/// One level of a multigrid cycle: an operator A, and a smoother S that stands for its inverse on rough
/// vectors.
class Level {
 public:
  virtual ~Level() = default;

  /// Improves on `x`, which may be null for zeros, as a solution of A x = b. It does the same before and
  /// after the coarse correction, so that the cycle is symmetric if A is.
  virtual DeviceVector cycle(const DeviceVector& b, DeviceVector x) const;
  /// b - A x
  virtual DeviceVector residual(const DeviceVector& b, const DeviceVector& x) const = 0;

 protected:
  /// first + second + factor × S r. It may overwrite the second.
  virtual DeviceVector relax(const DeviceAlgebra::Term& first, const DeviceAlgebra::Term& second,
                             double factor, const DeviceVector& r) const = 0;
  /// x, plus the coarser levels' answer to its residual r. It may overwrite x.
  virtual DeviceVector corrected(const DeviceVector& x, const DeviceVector& r) const = 0;

  /// No eigenvalue of S A is larger.
  double radius_ = 1;
  int degree_ = 2;

 private:
  DeviceVector smooth(const DeviceVector& b, DeviceVector x) const;
};

/// The first of these levels, which holds the others. `algebra` must outlive it.
std::unique_ptr<Level> algebraic_levels(const DeviceAlgebra& algebra, std::span<const CoarseLevel> levels);

}  // namespace opflow
