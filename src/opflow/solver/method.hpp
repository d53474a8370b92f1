#pragma once

#include <opflow/solver/stepper.hpp>

namespace opflow {

/// What a method builds its step from. States and rates are vectors of all the fields' entries.
class StepTemplate {
 public:
  using Rate = std::function<Expr(const Expr& state, const Expr& time)>;

  explicit StepTemplate(Rate rate) : rate_(std::move(rate)) {}

  static constexpr const char* kStepSize = "(dt)";

  /// dt times the rate of `state`, at the fraction `c` of the step.
  Expr increment(const Expr& state, double c);
  /// A number that is passed at run time, so that stages which differ only in these share a kernel.
  Expr coefficient(const std::string& name, double value);
  /// Marks a value as the one to hand from this stage to later ones.
  Expr store(const std::string& name, const Expr& value) const;

  const Fields& coefficients() const { return coefficients_; }

 private:
  Rate rate_;
  Fields coefficients_;
  int stage_ = 0;
};

struct Method::Impl {
  std::string name;
  int stages;
  /// How far its stability region reaches along the negative real axis, where upwinding puts the
  /// eigenvalues of largest size.
  double reach;
  /// The state after one step.
  Expr (*step)(StepTemplate& step, const Expr& start);
};

}  // namespace opflow
