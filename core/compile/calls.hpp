// Lowers calls of host functions and of Callables, each to the array that holds its result.
#pragma once

#include <opflow/core/compile/lowered.hpp>

namespace opflow {

class Calls {
 public:
  explicit Calls(Lowered& lowered) : lowered_(lowered) {}

  Id host_function(const Expr& e);
  Id callable(const Expr& e);
  /// The array for the change of a call's result, given the array for that of each argument. Throws a
  /// TypeError if the callee cannot tell it.
  Id tangent(Id result, const std::function<Id(Id)>& changed);

 private:
  /// What the results of one call share.
  struct Shared {
    std::shared_ptr<const TypedCall> call;
    std::vector<Id> arguments;
  };

  std::vector<Id> store_arguments(const Expr& e, const std::string& callee);
  Id result_array(const kernel::ArrayDefinition& definition, std::vector<Id> arguments, Place place);

  Lowered& lowered_;
  /// By first result.
  std::unordered_map<Expr, Shared> calls_;
  std::map<std::shared_ptr<const TypedCall>, std::shared_ptr<const TypedCall>> tangents_;
  /// By the index of a result's array.
  std::map<int, Place> places_;
};

}  // namespace opflow
