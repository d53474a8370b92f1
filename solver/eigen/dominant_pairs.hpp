// The eigenvalues of largest magnitude of a matrix on the host, by Spectra's restarted Arnoldi method.
#pragma once

#include <complex>
#include <functional>
#include <vector>

namespace opflow {

struct Eigenpair {
  std::complex<double> value;
  std::vector<std::complex<double>> vector;
};

struct HostOperator {
  std::int64_t size;
  bool is_complex;
  /// Complex numbers are pairs.
  std::function<std::vector<double>(std::vector<double>)> apply;
  /// The relative accuracy of that.
  double accuracy;
};

/// The `count` eigenpairs of least `distance` and some more, in its order, with unit vectors. It must be
/// about the reciprocal of the magnitude. Throws a RunError if they cannot be told from the others.
std::vector<Eigenpair> dominant_pairs(const HostOperator& op, int count,
                                      const std::function<double(std::complex<double>)>& distance);

}  // namespace opflow
