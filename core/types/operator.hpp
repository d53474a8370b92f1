#pragma once

#include <opflow/core/expr/expr.hpp>

OPFLOW_BEGIN_API

struct ConservationLaw;

/// Named results of named inputs, independent of any mesh. Making it checks the types that are known so far;
/// the other checks wait for a mesh and arguments.
class Operator {
 public:
  Operator(std::initializer_list<std::pair<std::string, Expr>> results) : Operator(NamedExprs(results)) {}
  explicit Operator(NamedExprs results);

  const NamedExprs& results() const { return results_; }
  const Expr& operator[](const std::string& name) const;

  /// The types as far as they can be inferred. Where a domain follows from a use, it is the widest that fits,
  /// and a scalar will do as well.
  const std::map<std::string, Type>& input_types() const { return input_types_; }
  const std::map<std::string, Type>& result_types() const { return result_types_; }

  // For opflow's own use. Steppers and solvers check the state against the law that the rates came from.
  const std::shared_ptr<const ConservationLaw>& law() const { return law_; }

 private:
  friend Operator right_hand_side(const ConservationLaw& law);

  std::shared_ptr<const ConservationLaw> law_;
  NamedExprs results_;
  std::map<std::string, Type> input_types_;
  std::map<std::string, Type> result_types_;
};

/// The first-order change of each result, if the named inputs change by these expressions.
Operator tangent(const Operator& op, const NamedExprs& changes);
/// The transpose of that, for these weights of the named results. It has a result for each of the inputs
/// `by`.
Operator adjoint(const Operator& op, const NamedExprs& weights, const std::vector<std::string>& by);

OPFLOW_END_API
