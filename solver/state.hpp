#pragma once

#include <opflow/solver/bind.hpp>

OPFLOW_BEGIN_API

class OPFLOW_INTERNAL StateAccess;
struct OPFLOW_INTERNAL HistoryOrigin;

/// The real fields of a problem at one time. A copy is cheap, and keeps its values when the original changes.
class State {
 public:
  /// Interpolates each field's initial value. In those, t is `time`.
  State(const Discretization& dg, const NamedExprs& initial, const Fields& arguments = {}, double time = 0);

  const Discretization& discretization() const { return dg_; }
  double time() const { return time_; }
  /// Counts steps from the initial value.
  std::int64_t step() const { return step_; }
  const std::vector<std::pair<std::string, Shape>>& fields() const { return fields_; }

  Field operator[](const std::string& name) const;
  /// Takes the state's fields and time as inputs.
  Fields evaluate(const Operator& op, const Fields& arguments = {}) const;
  Field evaluate(const Expr& e, const Fields& arguments = {}) const;

  /// Replaces the fields that `values` has results for. It computes them as evaluate() does. The time and the
  /// step stay, and a method that remembers earlier steps starts afresh.
  void assign(const Operator& values, const Fields& arguments = {});

 private:
  friend class StateAccess;

  Discretization dg_;
  std::vector<std::pair<std::string, Shape>> fields_;
  Field packed_ = 0.0;
  double time_ = 0;
  std::int64_t step_ = 0;
  Fields history_;
  std::shared_ptr<const HistoryOrigin> origin_;
};

OPFLOW_END_API
