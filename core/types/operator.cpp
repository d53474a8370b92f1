#include <opflow/core/types/operator.hpp>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/types/inference.hpp>

namespace opflow {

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

}  // namespace opflow
