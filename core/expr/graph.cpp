#include <opflow/core/expr/graph.hpp>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include <opflow/core/expr/tangent.hpp>

namespace opflow {
namespace {

/// The same adjoint, by a copy of its variable that keeps the field's name.
Expr with_stored_variable(const Expr& adjoint) {
  const Expr& by = adjoint.operand(0);
  const Expr held(Op::Store, {by}, "variable " + by.attribute().name(), by.place());
  const Expr copy(Op::Field, {held}, by.attribute(), by.place());
  const Expr results = rewrite_bottom_up(adjoint.operands().subspan(1, 1),
                                         [&](const Expr& e) { return e == by ? copy : e; })[0];
  return {Op::Adjoint, {copy, results, adjoint.operand(2)}, {}, adjoint.place()};
}

}  // namespace

std::vector<Expr> postorder(std::span<const Expr> roots) { return postorder(roots, &Expr::operands); }

std::vector<Expr> postorder(std::span<const Expr> roots,
                            const std::function<std::span<const Expr>(const Expr&)>& below) {
  struct Visit {
    const Expr* node;
    std::span<const Expr> left;
  };
  std::vector<Expr> order;
  std::vector<Visit> path;
  std::unordered_set<const void*> seen;
  const auto enter = [&](const Expr& e) {
    if (seen.insert(e.identity()).second) path.push_back({&e, below(e)});
  };
  for (const Expr& root : roots) {
    enter(root);
    while (!path.empty()) {
      Visit& visit = path.back();
      if (!visit.left.empty()) {
        enter(std::exchange(visit.left, visit.left.subspan(1)).front());
      } else {
        order.push_back(*visit.node);
        path.pop_back();
      }
    }
  }
  return order;
}

std::vector<Expr> rewrite_bottom_up(std::span<const Expr> roots,
                                    const std::function<Expr(const Expr&)>& rule) {
  std::unordered_map<Expr, Expr> replacements;  // Only of nodes that changed: the others keep their handles.
  const auto replaced = [&](std::span<const Expr> originals) {
    std::vector<Expr> result(originals.begin(), originals.end());
    for (Expr& e : result)
      if (const auto found = replacements.find(e); found != replacements.end()) e = found->second;
    return result;
  };
  for (const Expr& e : postorder(roots)) {
    std::vector<Expr> operands = replaced(e.operands());
    const bool untouched = std::ranges::equal(operands, e.operands());
    Expr result = rule(untouched ? e : Expr(e.op(), std::move(operands), e.attribute(), e.place()));
    if (result != e) replacements.emplace(e, std::move(result));
  }
  return replaced(roots);
}

NamedExprs substitute(const NamedExprs& roots, const std::map<std::string, Expr>& replacements) {
  const auto replaced = [&](const Expr& e) {
    if (e.op() != Op::Input) return e;
    const auto found = replacements.find(e.attribute().name());
    return found == replacements.end() ? e : found->second;
  };
  // A derivative can tell its variable from other values only while that is a field.
  const auto keep_variable = [&](const Expr& e) {
    if (e.op() == Op::Adjoint && replaced(e.operand(0)) != e.operand(0) &&
        replaced(e.operand(0)).op() != Op::Field)
      return with_stored_variable(e);
    if (e.op() != Op::Tangent) return e;
    const Expr by = replaced(e.operand(1));
    return by == e.operand(1) || by.op() == Op::Field
               ? e
               : tangent_by_formula(e.operand(0), e.operand(1), e.operand(2));
  };
  const std::vector<Expr> values =
      rewrite_bottom_up(rewrite_bottom_up(values_of(roots), keep_variable), replaced);
  NamedExprs result = roots;
  for (std::size_t i = 0; i < values.size(); ++i) result[i].second = values[i];
  return result;
}

const Expr& without_annotations(const Expr& e) {
  const Expr* bare = &e;
  while (bare->op() == Op::Annotate) bare = &bare->operand(0);
  return *bare;
}

std::vector<Expr> values_of(const NamedExprs& named) {
  std::vector<Expr> values;
  values.reserve(named.size());
  for (const auto& [name, value] : named) values.push_back(value);
  return values;
}

std::vector<std::string> input_names(std::span<const Expr> roots) {
  std::vector<std::string> names;
  for (const Expr& e : postorder(roots))
    if (e.op() == Op::Input) names.push_back(e.attribute().name());
  std::ranges::sort(names);
  return names;
}

Place nearest_place(const Expr& e) {
  std::vector<const Expr*> queue{&e};
  std::unordered_set<const void*> seen;
  for (std::size_t i = 0; i < queue.size(); ++i) {
    const Expr& next = *queue[i];
    if (!next.place().empty()) return next.place();
    if (!seen.insert(next.identity()).second) continue;
    for (const Expr& operand : next.operands()) queue.push_back(&operand);
  }
  return {};
}

}  // namespace opflow
