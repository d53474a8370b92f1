#pragma once

#include <opflow/solver/sparse/device_algebra.hpp>
#include <opflow/solver/sparse/linear_system.hpp>

namespace opflow {

/// Bounds the eigenvalues of a smoother S times an operator A, on packed vectors.
class SpectralRadius {
 public:
  struct Steps {
    /// -A v
    std::function<DeviceVector(const DeviceVector& v)> residual;
    /// first + second - S r. It may overwrite the second.
    std::function<DeviceVector(const DeviceAlgebra::Term& first, const DeviceAlgebra::Term& second,
                               const DeviceVector& r)>
        relax;
  };

  /// `layout` must outlive it.
  SpectralRadius(const LinearSystem& system, const PackedLayout& layout);

  /// Collective. It has a margin, since a smoother with too low a radius diverges. `start` gives a new rough
  /// vector of about the same energy everywhere.
  double operator()(const Steps& steps, const std::function<DeviceVector()>& start) const;

 private:
  std::optional<double> by_lanczos(const Steps& steps, DeviceVector v) const;
  double by_powers(const Steps& steps, DeviceVector v) const;
  /// By entry: a . b, and then c . b.
  std::vector<double> products(const DeviceVector& a, const DeviceVector& b, const DeviceVector& c) const;

  const PackedLayout& layout_;
  Routine products_;
};

}  // namespace opflow
