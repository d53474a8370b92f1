#pragma once

#include <set>

#include <opflow/solver/bind.hpp>

OPFLOW_BEGIN_API

class OPFLOW_INTERNAL StateAccess;
struct OPFLOW_INTERNAL HistoryOrigin;
class OPFLOW_INTERNAL TimeAverages;

/// Which means over time a state keeps. They follow the trapezoidal rule.
struct Averaging {
  /// Expressions of the fields and t. The mean of "u" is the input "mean_u" of whatever is computed from the
  /// state. It is 0 until the start.
  NamedExprs fields;
  /// The default is the state's time.
  std::optional<double> start = {};
  /// The steps between two samples.
  int every = 1;
};

/// The fields of a problem at one time. A copy is cheap, and keeps its values when the original changes.
class State {
 public:
  /// Interpolates each field's initial value. In those, t is `time`. A field is complex if that value is.
  State(const Discretization& dg, const NamedExprs& initial, const Fields& arguments = {}, double time = 0);

  const Discretization& discretization() const { return dg_; }
  double time() const { return time_; }
  /// Counts steps from the initial value.
  std::int64_t step() const { return step_; }
  const std::vector<std::pair<std::string, Shape>>& fields() const { return fields_; }
  const std::set<std::string>& complex_fields() const { return complex_fields_; }

  /// A field, or a time average.
  Field operator[](const std::string& name) const;
  /// Takes the state's fields, time averages and time as inputs.
  Fields evaluate(const Operator& op, const Fields& arguments = {}) const;
  Field evaluate(const Expr& e, const Fields& arguments = {}) const;

  /// Replaces the fields that `values` has results for. It computes them as evaluate() does. The time and the
  /// step stay, and a method that remembers earlier steps starts afresh.
  void assign(const Operator& values, const Fields& arguments = {});

  /// From now on, any stepper adds its steps to these averages, and checkpoints save them. One that the state
  /// has already goes on if its expression and its start are the same. Others are dropped. A stepper's
  /// arguments take the place of those given here.
  void keep_averages(const Averaging& averaging, const Fields& arguments = {});
  /// By names such as "mean_u".
  Fields averages() const;

 private:
  friend class StateAccess;

  Discretization dg_;
  std::vector<std::pair<std::string, Shape>> fields_;
  std::set<std::string> complex_fields_;
  Field packed_ = 0.0;
  double time_ = 0;
  std::int64_t step_ = 0;
  Fields history_;
  std::shared_ptr<const HistoryOrigin> origin_;
  std::shared_ptr<const TimeAverages> averages_;
};

OPFLOW_END_API
