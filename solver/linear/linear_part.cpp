#include <opflow/solver/linear/linear_part.hpp>

#include <algorithm>
#include <unordered_map>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>

namespace opflow {
namespace {

/// Such a product takes only its type from the other factor.
bool has_zero_factor(const Expr& e) {
  return e.op() == Op::Pointwise && e.attribute() == Attribute(Function::Multiply) && e.operand(0) == Expr(0);
}

class Linearization {
 public:
  Linearization(const std::vector<std::string>& unknowns, std::string_view fix)
      : unknowns_(unknowns), fix_(fix) {}

  void visit(const Expr& e) {
    if (e.op() == Op::Input && is_unknown(e)) parts_.emplace(e, e);
    if (e.op() == Op::State && varies(e.operand(0)) && !is_unknown(e)) refuse(e.operand(0));
    if (!is_value(e.op()) || e.op() == Op::Covered || has_zero_factor(e)) return;

    // The second operand of these only describes the first.
    const bool is_described = e.op() == Op::Expect || crosses_faces(e.op());
    const auto operands = is_described ? e.operands().first(1) : e.operands();
    const auto varying =
        std::ranges::count_if(operands, [&](const Expr& operand) { return varies(operand); });
    if (varying == 0) return;
    if (e.op() == Op::Call)
      if (const auto* callable =
              dynamic_cast<const LinearCallable*>(e.attribute().as<Called>().callable.get()))
        return visit_call(e, *callable);
    using enum Linearity;
    const Linearity form = linearity(e);
    if (form == Nonlinear || (form == InRest && varies(operands[0])) ||
        ((form == InEach || form == InFirst) && varying > 1) || (form == InFirst && !varies(operands[0])))
      refuse(e);

    std::vector<Expr> linear(e.operands().begin(), e.operands().end());
    for (std::size_t i = 0; i < operands.size(); ++i)
      if (varies(operands[i]) || form == Joint || (form == InRest && i > 0)) linear[i] = part(operands[i]);
    if (crosses_faces(e.op())) linear[1] = homogeneous(e.operand(1));
    parts_.emplace(e, with_operands(e, std::move(linear)));
    if (is_call(e.op())) calls_.push_back(parts_.at(e));
  }

  const std::vector<Expr>& calls() const { return calls_; }

  /// A zero factor removes its term, and keeps its type.
  Expr part(const Expr& e) const { return varies(e) ? parts_.at(e) : 0 * e; }

 private:
  static Expr with_operands(const Expr& e, std::vector<Expr> operands) {
    return {e.op(), std::move(operands), e.attribute(), e.place()};
  }

  void visit_call(const Expr& e, const LinearCallable& callable) {
    std::vector<Expr> arguments(e.operands().begin(), e.operands().end());
    for (int i = 0; i < std::ssize(arguments); ++i) {
      if (callable.is_linear_in(i))
        arguments[i] = part(arguments[i]);
      else if (varies(arguments[i]))
        refuse(e);
    }
    parts_.emplace(e, with_operands(e, std::move(arguments)));
  }

  bool varies(const Expr& e) const { return parts_.contains(e); }
  bool is_unknown(const Expr& named) const {
    return std::ranges::count(unknowns_, named.attribute().name()) > 0;
  }

  /// The same conditions without their data. The states of materials stay.
  Expr homogeneous(const Expr& boundaries) const {
    std::vector<Expr> conditions;
    for (const Expr& condition : boundaries.operands()) {
      std::vector<Expr> states;
      for (const Expr& state : condition.operands())
        states.push_back(is_unknown(state) ? with_operands(state, {part(state.operand(0))}) : state);
      conditions.push_back(with_operands(condition, std::move(states)));
    }
    return with_operands(boundaries, std::move(conditions));
  }

  [[noreturn]] void refuse(const Expr& e) const {
    throw InputError(nearest_place(e),
                     fmt::format("the operator must be linear in {}, but '{}' is nonlinear",
                                 quoted_list(unknowns_), abbreviate(e)),
                     fix_);
  }

  const std::vector<std::string>& unknowns_;
  std::string_view fix_;
  /// Of the nodes that an unknown is in.
  std::unordered_map<Expr, Expr> parts_;
  std::vector<Expr> calls_;
};

}  // namespace

LinearPart linear_part(const NamedExprs& results, const std::vector<std::string>& unknowns,
                       std::string_view fix) {
  Linearization linearization(unknowns, fix);
  for (const Expr& e : postorder(values_of(results))) linearization.visit(e);
  NamedExprs parts;
  for (const auto& [name, e] : results) parts.emplace_back(name, linearization.part(e));
  return {std::move(parts), linearization.calls()};
}

int stencil_depth(const NamedExprs& results) {
  std::unordered_map<Expr, int> depths;
  int deepest = 0;
  for (const Expr& e : postorder(values_of(results))) {
    int depth = 0;
    for (const Expr& operand : e.operands()) depth = std::max(depth, depths.at(operand));
    deepest = std::max(deepest, depths[e] = depth + (crosses_faces(e.op()) ? 1 : 0));
  }
  return deepest;
}

}  // namespace opflow
