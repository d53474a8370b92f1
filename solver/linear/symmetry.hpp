#pragma once

#include <opflow/solver/linear/krylov_method.hpp>

namespace opflow {

/// CG copes with less, such as interpolating a smooth coefficient at the nodes leaves.
constexpr double kLargestAsymmetry = 0.05;

/// Measures how far an operator is from symmetric in the inner product of a space.
class SymmetryTest {
 public:
  /// `apply` gives the "image" of its input kVector, and `zero` is a vector.
  SymmetryTest(const KrylovSpace& space, Routine apply, Field zero);

  /// u.Av - v.Au for two random vectors, relative to the size that either term can be expected to have.
  /// `given` replaces some of the system's arguments. With kBefore and kAfter among them, it tests the
  /// operator between these factors, by which a weak field may count as much as a strong one.
  double asymmetry(const Fields& given = {}) const;
  /// The asymmetry that rounding may give a symmetric operator.
  double rounding() const;

  static constexpr const char* kVector = "(x)";
  static constexpr const char* kBefore = "(before)";
  static constexpr const char* kAfter = "(after)";

 private:
  Discretization dg_;
  Routine apply_;
  Field zero_;
  Routine ratio_;
};

}  // namespace opflow
