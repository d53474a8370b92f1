#pragma once

#include <opflow/solver/linear/error_bounds.hpp>

namespace opflow {

/// Tells the user why a solve fails, and what may help, by throwing a NoConvergence.
class Diagnosis {
 public:
  /// All must outlive this.
  Diagnosis(KrylovKit& kit, const Scaling& scaling, const ErrorBounds& bounds, const Convergence& convergence)
      : kit_(kit),
        packing_(kit.space().packing),
        scaling_(scaling),
        bounds_(bounds),
        convergence_(convergence) {}

  /// `origin` is the zero vector, whose residual is in `unit`.
  void require_solvable(const Iterate& origin, double unit, const Fields& arguments) const;
  [[noreturn]] void fail_as_singular() const;
  [[noreturn]] void fail_to_converge(const Fields& arguments) const;
  [[noreturn]] void fail_to_rounding(const Iterate& present, const PerEntry& errors) const;

 private:
  std::string advice() const;
  std::string cause_of_trouble() const;

  KrylovKit& kit_;
  const Packing& packing_;
  const Scaling& scaling_;
  const ErrorBounds& bounds_;
  const Convergence& convergence_;
};

}  // namespace opflow
