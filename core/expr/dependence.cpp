#include <opflow/core/expr/dependence.hpp>

#include <algorithm>

#include <opflow/core/expr/callable.hpp>
#include <opflow/core/expr/formula.hpp>
#include <opflow/core/expr/graph.hpp>

namespace opflow {

bool contains(const Expr& e, const NodeTest& test) { return std::ranges::any_of(postorder({&e, 1}), test); }

bool contains(const Expr& e, Op op) {
  return contains(e, [&](const Expr& node) { return node.op() == op; });
}

bool contains(const Expr& e, const Expr& part) {
  return contains(e, [&](const Expr& node) { return node == part; });
}

NodeTest is_input_among(std::vector<std::string> names) {
  return [names = std::move(names)](const Expr& e) {
    return e.op() == Op::Input && std::ranges::count(names, e.attribute().name()) > 0;
  };
}

Dependence::Dependence(std::span<const Expr> roots, const NodeTest& is_variable, Reach reach) {
  for (const Expr& e : postorder(roots)) {
    const bool is_closed = reach == Reach::Pointwise && !is_pointwise(e);
    degrees_[e] = is_variable(e) ? Degree::Linear
                  : is_closed    ? Degree::Absent
                                 : from_operands(e, is_variable);
  }
}

Degree Dependence::from_operands(const Expr& e, const NodeTest& is_variable) const {
  using enum Degree;
  Degree most = Absent;
  for (const Expr& operand : e.operands()) most = std::max(most, degree(operand));
  if (most <= Constant) return most;

  const Expr& first = e.operand(0);
  if (e.op() == Op::Covered || (applies(e, Function::Multiply) && first == Expr(0))) return Constant;
  if (e.op() == Op::Expect || e.op() == Op::Rule) return std::max(degree(first), Constant);
  // A state takes the place of its field, and is as linear as that only if the field is a variable.
  if (e.op() == Op::State) return is_variable({Op::Input, {}, e.attribute(), {}}) ? most : Nonlinear;
  if (crosses_faces(e.op())) return most == Nonlinear ? most : std::max(degree(first), Constant);
  for (std::size_t i = 0; i < e.operands().size(); ++i)
    if (varies(e.operand(i)) && !is_linear_in(e, i)) return Nonlinear;
  return most;
}

bool Dependence::is_linear_in(const Expr& e, std::size_t operand) const {
  const auto* called = std::get_if<Called>(&e.attribute());
  if (called && !called->callable->linear_arguments.empty())
    return called->callable->linear_arguments.contains(operand);
  const auto is_varying = [&](const Expr& a) { return varies(a); };
  switch (linearity(e)) {
    case Linearity::Joint: return true;
    case Linearity::InEach:
      return varies(e.operand(operand)) && std::ranges::none_of(e.operands().first(operand), is_varying);
    case Linearity::InFirst: return operand == 0;
    case Linearity::InRest: return operand > 0;
    case Linearity::Nonlinear: break;
  }
  return false;
}

bool Dependence::reaches_call() const {
  return std::ranges::any_of(degrees_, [](const auto& node) {
    const auto& [e, degree] = node;
    const auto* called = std::get_if<Called>(&e.attribute());
    if (!is_call(e.op()) || degree <= Degree::Constant) return false;
    return !called || !(called->callable->tangent() ||
                        (degree == Degree::Linear && !called->callable->linear_arguments.empty()));
  });
}

bool is_linear_formula(const Expr& formula, const NodeTest& is_variable) {
  return Dependence({&formula, 1}, is_variable, Dependence::Reach::Pointwise).degree(formula) <=
         Degree::Linear;
}

}  // namespace opflow
