// How large the error of an iterate may be, and how large it is allowed to be. It is at most the weighed
// residual times the norm of the scaled operator's inverse, which has to be estimated.
#pragma once

#include <opflow/solver/linear/krylov_kit.hpp>

namespace opflow {

struct ErrorTargets {
  /// The least that the first pass reduces the residual of the zero vector by.
  double reduction;
  /// Below it, a residual may be all rounding.
  double residual;
  /// The error to aim at, relative to an entry's range of values.
  double wanted;
  /// Relative to an entry's size: the least error to aim at, and the largest to accept.
  double finest;
  double acceptable;
};

ErrorTargets targets_for(const std::optional<double>& tolerance, DType precision);

/// Whether nothing fixes the level of an entry, and the first of which that holds.
bool is_free(KrylovKit& kit, std::size_t entry);
std::optional<std::size_t> free_entry(KrylovKit& kit);

class ErrorBounds {
 public:
  /// Both must outlive this. The scaling may change.
  ErrorBounds(KrylovKit& kit, const Scaling& scaling);

  /// Takes in the norm of the inverse that an iteration has shown.
  void see(double inverse_norm, bool is_solved);
  void allow_for_guess() { has_guess_ = true; }

  PerEntry from_residual(const Iterate& iterate) const;
  PerEntry after_pass(const Iterate& start, const Iterate& end, double reduction) const;
  /// Relative to the range, so that a large offset hides nothing. A stage's unknown is a rate, and has none.
  PerEntry wanted(const Iterate& iterate) const;
  PerEntry acceptable(const Iterate& iterate) const;
  /// The sizes that entries of these sizes cause in one another.
  PerEntry induced_by(const PerEntry& sizes) const;
  double settled_residual() const;

  const ErrorTargets targets;

 private:
  DType precision() const { return kit_.space().dg().precision(); }
  double hidden_condition() const;
  double feared_condition() const;
  double unseen_error() const;
  double magnitude(const Iterate::Extent& extent, std::size_t entry) const;

  KrylovKit& kit_;
  const Scaling& scaling_;
  bool has_guess_ = false;
  /// The largest condition number that the iterations have shown.
  double seen_condition_ = 0;
};

}  // namespace opflow
