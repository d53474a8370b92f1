// Lowers calls of host functions and of Callables, each to the array that holds its result.
#pragma once

#include <opflow/core/compile/lowered.hpp>

namespace opflow {

class Calls {
 public:
  explicit Calls(Lowered& lowered) : lowered_(lowered) {}

  Id host_function(const Expr& e);
  Id callable(const Expr& e);

 private:
  /// What the results of one call share.
  struct Shared {
    std::shared_ptr<const TypedCall> call;
    std::vector<Id> arguments;
  };

  std::vector<Id> store_arguments(const Expr& e, const std::string& callee);

  Lowered& lowered_;
  /// By first result.
  std::unordered_map<Expr, Shared> calls_;
};

}  // namespace opflow
