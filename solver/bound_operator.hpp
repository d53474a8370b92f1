#pragma once

#include <opflow/solver/specialization.hpp>

namespace opflow {

struct BoundOperator::Impl {
  Impl(NamedExprs results, Discretization dg);

  /// The program for these arguments' types, compiled the first time.
  Specialization& specialize(const Fields& arguments);
  /// For an operator with a check. Waits for the results.
  Fields run_checked(const Fields& arguments, bool is_solution);

  NamedExprs results;
  Discretization dg;
  CompileOptions options;
  /// A template may use only some of the fields that its boundary conditions name.
  bool is_template = false;
  /// The volume, or the points that the operator is bound to in place of a mesh.
  Domain home = Domain::volume();
  /// What the user wrote, if the results were derived from it. Type errors are in its terms.
  NamedExprs written;

  /// Of the values that a call meets. Solvers derive operators of their own, whose trial vectors escape it.
  struct Check {
    /// Computed with the results.
    NamedExprs needs;
    /// Takes those out of what was computed, and throws if they are at fault. If `is_solution`, what is
    /// wanted is the arguments, and not the results.
    std::function<void(Fields&, bool is_solution)> run;
  };
  std::optional<Check> check;

 private:
  std::vector<std::string> inputs_;
  std::mutex mutex_;
  /// A number's type has no dtype, which sets it apart from a scalar on the device.
  std::vector<std::pair<std::vector<Type>, std::shared_ptr<Specialization>>> programs_;
};

/// For templates whose parts have been checked already, in their authors' own terms.
BoundOperator bind_template(NamedExprs results, const Discretization& dg);

/// Of an input whose argument does not tell: the points that its uses put it on, or else the operator's home.
Domain default_domain(const BoundOperator& op, const std::string& input);

/// Marks one that has not been called yet as CompileOptions::seldom. No step may depend on its last bits.
BoundOperator seldom(BoundOperator bound);

/// For the only call of an operator: it computes nothing ahead for later ones. Waits for the results.
Fields evaluate_once(const BoundOperator& bound, const Fields& arguments);

}  // namespace opflow
