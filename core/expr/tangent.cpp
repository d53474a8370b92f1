#include <opflow/core/expr/tangent.hpp>

#include <opflow/core/expr/dependence.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>

namespace opflow {
namespace {

Expr perturbation(int level) { return {Op::Perturbation, {}, std::int64_t{level}, {}}; }

/// A tangent's variable must differ from those of the tangents within it, which would take it for their own.
int first_free_level(const Expr& e) {
  int level = 0;
  for (const Expr& node : postorder({&e, 1}))
    if (node.op() == Op::Tangent && node.operand(1).op() == Op::Perturbation)
      level = std::max(level, node.operand(1).attribute().integer() + 1);
  return level;
}

}  // namespace

Expr tangent(const Path& path) {
  const Expr first = path(perturbation(0));
  const int level = first_free_level(first);
  const Expr s = perturbation(level);
  return {Op::Tangent, {level == 0 ? first : path(s), s, 1}, {}, first.place()};
}

Expr tangent(const Expr& e, const Expr& by, const Expr& change) {
  if (by.op() == Op::Annotate) return tangent(e, by.operand(0), change);
  const bool is_in_memory = by.op() == Op::Field || (by.op() == Op::Input && by != t());
  return is_in_memory ? Expr(Op::Tangent, {e, by, change}, {}, e.place()) : tangent_by_formula(e, by, change);
}

// The compiler may fold a formula, or merge it with others, so a variable of its own has to mark it.
Expr tangent_by_formula(const Expr& e, const Expr& by, const Expr& change) {
  return tangent([&](const Expr& s) {
    return rewrite_bottom_up({&e, 1},
                             [&](const Expr& node) { return node == by ? by + s * change : node; })[0];
  });
}

Expr secant(const Path& path, const Expr& step) {
  const Expr slope = tangent(path), &body = slope.operand(0), &s = slope.operand(1);
  const Dependence on_s({&body, 1}, [&](const Expr& e) { return e == s; });
  if (on_s.degree(body) != Degree::Nonlinear && !on_s.reaches_call()) return slope;
  const Expr difference = path(step) - path(0);
  return step == Expr(1) ? difference : difference / step;
}

}  // namespace opflow
