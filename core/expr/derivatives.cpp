#include <opflow/core/expr/derivatives.hpp>

#include <atomic>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/expr/graph.hpp>

namespace opflow {
namespace {

Expr list(std::vector<Expr> entries) { return {Op::List, std::move(entries), {}, {}}; }

/// The compiler may fold any other value, merge it with others or compute it anew on faces.
const Expr& variable(const Expr& by) {
  const Expr& bare = without_annotations(by);
  if (bare.op() == Op::Input || bare.op() == Op::Field ||
      (bare.op() == Op::Store && !bare.attribute().name().empty()))
    return bare;
  throw TypeError(nearest_place(by),
                  fmt::format("an adjoint is taken by inputs, and '{}' is none", abbreviate(by)),
                  "make it an input, and pass its value");
}

/// It differs from all others, so that one rule may use another.
Expr placeholder(const Expr& like) {
  static std::atomic<std::int64_t> made = 0;
  return {Op::Placeholder, {like}, made++, like.place()};
}

}  // namespace

std::vector<Expr> adjoint(const std::vector<Weighted>& results, const std::vector<Expr>& by) {
  const Expr values = list(mapped(results, [](const Weighted& each) { return each.result; }));
  const Expr weights = list(mapped(results, [](const Weighted& each) { return each.weight; }));
  return mapped(by, [&](const Expr& each) {
    return Expr(Op::Adjoint, {variable(each), values, weights}, {}, nearest_place(values));
  });
}

Expr adjoint(const Expr& e, const Expr& by, const Expr& weight) {
  return adjoint(std::vector<Weighted>{{e, weight}}, std::vector{by})[0];
}

Expr with_derivatives(const Arg& value, const std::vector<Expr>& arguments, const DerivativeRules& rules) {
  std::vector<Expr> forward, reverse;
  if (rules.tangent) {
    forward = mapped(arguments, placeholder);
    forward.push_back(rules.tangent(forward));
  }
  if (rules.adjoint) {
    const Expr weight = placeholder(value.expr);
    reverse = rules.adjoint(weight);
    if (reverse.size() != arguments.size())
      throw InputError(value.place,
                       fmt::format("the adjoint of '{}' gives {} gradients for {} arguments",
                                   abbreviate(value.expr), reverse.size(), arguments.size()),
                       "give one for each argument, in their order");
    reverse.push_back(weight);
  }
  return {Op::Rule, {value.expr, list(arguments), list(forward), list(reverse)}, {}, value.place};
}

}  // namespace opflow
