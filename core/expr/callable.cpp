#include <opflow/core/expr/callable.hpp>

#include <opflow/core/expr/op.hpp>

namespace opflow {

std::vector<Expr> call(const std::shared_ptr<const Callable>& callable, const std::vector<Expr>& arguments,
                       const Place& place) {
  std::vector<Expr> results;
  results.reserve(callable->results.size());
  for (int i = 0; i < std::ssize(callable->results); ++i)
    results.emplace_back(Op::Call, arguments, Called{callable, i}, place);
  return results;
}

}  // namespace opflow
