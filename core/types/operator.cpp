#include <opflow/core/types/operator.hpp>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/expr/derivatives.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/types/inference.hpp>

namespace opflow {
namespace {

/// A misspelt name would have a derivative of zero.
Expr input_of(const Operator& op, const std::string& name, const std::string& caller) {
  if (!op.input_types().contains(name))
    throw InputError(caller, "the operator has no input '" + name + "'",
                     suggest(name, names_of(op.input_types())));
  return input(name);
}

}  // namespace

Operator::Operator(NamedExprs results) : results_(std::move(results)) {
  const Types types = infer_types(results_, {});
  for (const auto& [e, inferred] : types)
    if (e.op() == Op::Input) input_types_.emplace(e.attribute().name(), inferred.type);
  for (const auto& [name, e] : results_)
    if (!result_types_.emplace(name, types.at(e).type).second)
      throw InputError(nearest_place(e), "the operator has two results named '" + name + "'",
                       "rename one, or add the two");
}

const Expr& Operator::operator[](const std::string& name) const {
  for (const auto& [known, result] : results_)
    if (known == name) return result;
  throw InputError("Operator", "there is no result '" + name + "'", suggest(name, names_of(results_)));
}

Operator tangent(const Operator& op, const NamedExprs& changes) {
  if (changes.empty()) throw InputError("tangent", "no input changes", "give the change of at least one");
  NamedExprs results = op.results();
  for (auto& [name, e] : results) {
    std::optional<Expr> sum;
    for (const auto& [by, change] : changes) {
      const Expr term = tangent(e, input_of(op, by, "tangent"), change);
      sum = sum ? *sum + term : term;
    }
    e = *sum;
  }
  return Operator(std::move(results));
}

Operator adjoint(const Operator& op, const NamedExprs& weights, const std::vector<std::string>& by) {
  const std::vector<Expr> gradients =
      adjoint(mapped(weights, [&](const auto& named) { return Weighted{op[named.first], named.second}; }),
              mapped(by, [&](const std::string& name) { return input_of(op, name, "adjoint"); }));
  NamedExprs results;
  for (std::size_t i = 0; i < by.size(); ++i) results.emplace_back(by[i], gradients[i]);
  return Operator(std::move(results));
}

}  // namespace opflow
