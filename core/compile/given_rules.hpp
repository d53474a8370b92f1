// Values whose derivatives a user has given, by with_derivatives().
#pragma once

#include <opflow/core/compile/lowered.hpp>

namespace opflow {

/// Each is an array whose operands are the value's entries, and then the arrays of its arguments and its
/// rules. So whatever rewrites the value rewrites its rules too. The array is a stand-in, and is gone once
/// lowering ends.
class GivenRules {
 public:
  explicit GivenRules(Lowered& lowered) : lowered_(lowered), graph_(lowered.graph()) {}

  /// The array to read an Op::Rule from.
  Id lower(const Expr& e);

  // These are as in Calls.
  bool has(Id array) const { return rules_.contains(graph_[array].index); }
  std::vector<Id> arguments(Id array) const;
  Id tangent(Id array, const std::function<Id(Id)>& changed);
  Id adjoint(Id array, int argument, Id weights);

 private:
  enum List : std::uint8_t { Arguments, Forward, Reverse, Others };
  struct Rule {
    Expr e;
    /// The last has the variables that reach the value other than through its arguments.
    std::array<std::vector<Expr>, 4> lists;
  };

  std::vector<Expr> other_variables(const Expr& e) const;
  void check(const Rule& rule) const;
  std::vector<Id> arrays_in(Id array, List list) const;
  Id filled_in(Id array, Id rule, Workspace::Images placeholders);
  [[noreturn]] void refuse(Id array, const std::string& derivative) const;
  [[noreturn]] void refuse_other(Id array, std::size_t other) const;

  Lowered& lowered_;
  Workspace& graph_;
  /// By the array's index.
  std::map<int, Rule> rules_;
};

/// A new stored array.
Id zeros(Workspace& graph, const std::string& name, const Type& type);
/// Whether a stored array has only zeros.
bool is_zero(const Workspace& graph, Id array);

}  // namespace opflow
