#include <opflow/core/expr/formula.hpp>

#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include <opflow/core/expr/graph.hpp>

namespace opflow {

bool is_piecewise_constant(const Expr& e) {
  if (e.op() != Op::Pointwise) return false;
  const Function f = e.attribute().as<Function>();
  return takes_steps(f) && f != Function::Modulo;
}

Expr rewrite_arguments(const Expr& formula, const std::function<Expr(const Expr&)>& replace) {
  const std::vector<Expr> order = postorder({&formula, 1});
  std::unordered_set<Expr> reached{formula};
  for (const Expr& e : std::views::reverse(order))
    if (reached.contains(e) && is_pointwise(e)) reached.insert(e.operands().begin(), e.operands().end());

  std::unordered_map<Expr, Expr> rebuilt;
  for (const Expr& e : order) {
    if (!reached.contains(e)) continue;
    if (!is_pointwise(e)) {
      rebuilt.emplace(e, replace(e));
      continue;
    }
    std::vector<Expr> operands(e.operands().begin(), e.operands().end());
    for (Expr& operand : operands) operand = rebuilt.at(operand);
    // What is new below a keep() may be of a kind that cannot be held, such as a mixed value.
    const bool unkept = e.op() == Op::Keep && operands[0] != e.operand(0);
    rebuilt.emplace(e, unkept ? operands[0] : Expr(e.op(), operands, e.attribute(), e.place()));
  }
  return rebuilt.at(formula);
}

Expr bare_formula(const Expr& formula) {
  const auto unwrap = [](const Expr& e) {
    return e.op() == Op::Annotate || e.op() == Op::Keep ? e.operand(0) : e;
  };
  return rewrite_bottom_up({&formula, 1}, unwrap)[0];
}

}  // namespace opflow
