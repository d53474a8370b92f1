#include <opflow/core/types/inlining.hpp>

#include <opflow/core/base/mapped.hpp>
#include <opflow/core/expr/callable.hpp>
#include <opflow/core/expr/graph.hpp>

namespace opflow {

NamedExprs inline_calls(const NamedExprs& results, const Types& types) {
  const std::vector<Expr> roots = values_of(results), typed = postorder(roots);
  auto next = typed.begin();
  const std::vector<Expr> inlined = rewrite_bottom_up(roots, [&](const Expr& e) {
    const Expr& original = *next++;
    if (e.op() != Op::Call || types.at(original).type.domain != Domain::volume()) return e;
    const auto& [callable, result] = e.attribute().as<Called>();
    const std::optional<Expr> formula = callable->formula(
        result, e.operands(), mapped(original.operands(), [&](const Expr& a) { return types.at(a).type; }));
    // Grids and faces must read values at the nodes, to which no boundary state applies, as they would a
    // call's.
    return formula ? Expr(Op::Store, {*formula}, callable->results[result], e.place()) : e;
  });
  NamedExprs named = results;
  for (std::size_t i = 0; i < named.size(); ++i) named[i].second = inlined[i];
  return named;
}

}  // namespace opflow
