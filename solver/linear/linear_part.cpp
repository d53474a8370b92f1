#include <opflow/solver/linear/linear_part.hpp>

#include <algorithm>
#include <unordered_map>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/callable.hpp>
#include <opflow/core/expr/dependence.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>

namespace opflow {
namespace {

bool is_known_to_be_linear(const Expr& call) {
  return call.op() == Op::Call && !call.attribute().as<Called>().callable->linear_arguments.empty();
}

}  // namespace

LinearPart linear_part(const NamedExprs& results, const std::vector<std::string>& unknowns,
                       std::string_view fix) {
  const std::vector<Expr> roots = values_of(results);
  const Dependence dependence(roots, is_input_among(unknowns));
  std::unordered_map<Expr, Expr> parts;
  // A zero factor removes its term, and keeps its type.
  const auto part = [&](const Expr& e) { return parts.contains(e) ? parts.at(e) : 0 * e; };

  LinearPart linear;
  for (const Expr& e : postorder(roots)) {
    if (dependence.degree(e) == Degree::Nonlinear) {
      const Expr& culprit = e.op() == Op::State ? e.operand(0) : e;
      throw InputError(nearest_place(culprit),
                       fmt::format("the operator must be linear in {}, but '{}' is nonlinear",
                                   quoted_list(unknowns), abbreviate(culprit)),
                       fix);
    }
    if (is_value(e.op()) && !dependence.varies(e)) continue;
    // Boundary conditions lose their data too, but the states of materials stay.
    const bool stays = e.op() == Op::State && std::ranges::count(unknowns, e.attribute().name()) == 0;
    std::vector<Expr> operands(e.operands().begin(), e.operands().end());
    for (std::size_t i = 0; i < operands.size() && !stays; ++i)
      if (!is_value(operands[i].op()) || dependence.is_linear_in(e, i)) operands[i] = part(operands[i]);
    parts.emplace(e, Expr(e.op(), std::move(operands), e.attribute(), e.place()));
    if (is_call(e.op()) && !is_known_to_be_linear(e)) linear.calls.push_back(parts.at(e));
  }
  for (const auto& [name, e] : results) linear.results.emplace_back(name, part(e));
  return linear;
}

int stencil_depth(const NamedExprs& results) {
  std::unordered_map<Expr, int> depths;
  int deepest = 0;
  for (const Expr& e : postorder(values_of(results))) {
    int depth = 0;
    for (const Expr& operand : e.operands())
      depth = e.op() == Op::Tangent ? depth + depths.at(operand) : std::max(depth, depths.at(operand));
    deepest = std::max(deepest, depths[e] = depth + (crosses_faces(e.op()) ? 1 : 0));
  }
  return deepest;
}

}  // namespace opflow
