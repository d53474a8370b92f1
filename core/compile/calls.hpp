// Lowers calls of host functions and of Callables, each to the array that holds its result.
#pragma once

#include <opflow/core/compile/given_rules.hpp>

namespace opflow {

class Calls {
 public:
  explicit Calls(Lowered& lowered) : lowered_(lowered) {}

  Id host_function(const Expr& e);
  Id callable(const Expr& e);
  GivenRules& rules() { return rules_; }

  /// Whether `id` is the array of a call's result, or of a value with rules.
  bool is_result(Id id) const;
  /// The arrays that a result depends on, and all their parts.
  std::vector<Id> arguments(Id result) const;
  std::vector<Id> entries_of_arguments(Id result) const;

  // These throw a TypeError if the callee cannot tell the answer.
  /// The array for the change of a result, given the array for that of each argument.
  Id tangent(Id result, const std::function<Id(Id)>& changed);
  /// The array for the gradient by one argument, given that of the result's weights.
  Id adjoint(Id result, int argument, Id weights);

 private:
  /// What the results of one call share.
  struct Shared {
    std::shared_ptr<const TypedCall> call;
    std::vector<Id> arguments;
  };

  [[noreturn]] void refuse(Id result, const std::string& derivative) const;
  std::vector<Id> store_arguments(const Expr& e, const std::string& callee);
  Id result_array(const kernel::ArrayDefinition& definition, std::vector<Id> arguments, Place place);

  Lowered& lowered_;
  GivenRules rules_{lowered_};
  /// By first result.
  std::unordered_map<Expr, Shared> calls_;
  std::map<std::shared_ptr<const TypedCall>, std::shared_ptr<const TypedCall>> tangents_;
  /// By the index of a result's array.
  std::map<int, Place> places_;
};

}  // namespace opflow
