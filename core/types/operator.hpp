#pragma once

#include <opflow/core/expr/expr.hpp>

namespace opflow {

struct ConservationLaw;

/// Named results computed from named inputs: an operator template, independent of any mesh.
/// Construction checks what is known so far; the rest waits for a mesh and for arguments.
class Operator {
 public:
  Operator(std::initializer_list<std::pair<std::string, Expr>> results) : Operator(NamedExprs(results)) {}
  explicit Operator(NamedExprs results);

  const NamedExprs& results() const { return results_; }
  /// A result. Throws an InputError for an unknown name.
  const Expr& operator[](const std::string& name) const;

  /// What the annotations and uses tell of each input. A domain that follows from a use is the widest
  /// that fits: a scalar will do as well.
  const std::map<std::string, Type>& input_types() const { return input_types_; }
  const std::map<std::string, Type>& result_types() const { return result_types_; }

  /// For opflow's own use: the law whose rates these are, if any. Steppers and solvers hold the state to it.
  const std::shared_ptr<const ConservationLaw>& law() const { return law_; }

 private:
  friend Operator right_hand_side(const ConservationLaw& law);

  std::shared_ptr<const ConservationLaw> law_;
  NamedExprs results_;
  std::map<std::string, Type> input_types_;
  std::map<std::string, Type> result_types_;
};

}  // namespace opflow
