#pragma once

#include <opflow/solver/bind.hpp>

namespace opflow {

/// The fields of a time-dependent problem at one time, stored together for the stepper's kernels.
/// A copy is cheap, and keeps its values when the original is advanced.
class State {
 public:
  /// Interpolates each field's initial value, in which t is `time`.
  State(const Discretization& dg, const NamedExprs& initial, const Fields& arguments = {}, double time = 0);

  const Discretization& discretization() const { return dg_; }
  double time() const { return time_; }
  /// Steps taken since the initial value.
  std::int64_t step() const { return step_; }
  /// Names and shapes, in the order given.
  const std::vector<std::pair<std::string, Shape>>& fields() const { return fields_; }

  Field operator[](const std::string& name) const;
  /// Computes results in which inputs named after fields, and t, are this state's.
  Fields evaluate(const Operator& op, const Fields& arguments = {}) const;
  Field evaluate(const Expr& e, const Fields& arguments = {}) const;

  /// Computes `values` likewise, and replaces the fields that they are named after. The time and the step
  /// stay, and a method that remembers earlier steps starts afresh.
  void assign(const Operator& values, const Fields& arguments = {});

 private:
  friend class StateAccess;

  Discretization dg_;
  std::vector<std::pair<std::string, Shape>> fields_;
  Field packed_ = 0.0;
  double time_ = 0;
  std::int64_t step_ = 0;
  Fields history_;
  std::shared_ptr<const struct HistoryOrigin> origin_;
};

}  // namespace opflow
