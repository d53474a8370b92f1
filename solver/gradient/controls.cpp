#include <opflow/solver/gradient/controls.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/expr/dependence.hpp>
#include <opflow/core/expr/derivatives.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/formula.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/stepping/integrator.hpp>

namespace opflow {
namespace {

/// All that the results are computed from.
std::vector<Expr> formulas_of(const ForwardProblem& problem, const Objective& objective) {
  std::vector<Expr> all = values_of(problem.rates.results());
  const auto add = [&](const NamedExprs& more) {
    std::ranges::copy(values_of(more), std::back_inserter(all));
  };
  add(problem.initial);
  if (const auto& law = problem.rates.law()) {
    std::ranges::copy(law->positive, std::back_inserter(all));
    if (law->shock_indicator) all.push_back(*law->shock_indicator);
  }
  if (const auto* loop = std::get_if<TimeLoop>(&problem.solver)) {
    for (const auto& part : {loop->method.impl().stiff, loop->method.impl().after_stage})
      if (part) add(part->results());
  }
  for (const auto& term : {objective.at_end, objective.running})
    if (term) all.push_back(*term);
  for (const Observations& receivers : objective.receivers) all.push_back(receivers.record);
  return all;
}

bool jumps(const Expr& e) { return e.op() == Op::Pointwise && takes_steps(e.attribute().as<Function>()); }

/// What the roots vary smoothly with.
std::vector<Expr> below_switches(std::span<const Expr> roots) {
  return postorder(
      roots, [](const Expr& e) { return is_piecewise_constant(e) ? std::span<const Expr>() : e.operands(); });
}

/// Whether `e` switches at a place or a time which the control sets. One that looks at faces is
/// upwinding, and one that is the same everywhere only tells the kind of a material.
bool is_moved_switch(const Expr& e, const std::string& control, const ForwardProblem& problem) {
  if (!jumps(e) || applies(e, Function::Equal) || applies(e, Function::NotEqual)) return false;
  const std::vector<Expr> smooth = below_switches(e.operands());
  const auto has = [&](const NodeTest& test) { return std::ranges::any_of(smooth, test); };
  const NodeTest is_field = is_input_among(names_of(problem.initial));
  if (!has(is_input_among({control})) || contains(e, [&](const Expr& part) {
        return is_field(part) || is_face_op(part.op()) || part.op() == Op::Normal ||
               part.op() == Op::PairNormal;
      }))
    return false;
  if (has(is_input_among({"t"}))) return true;
  if (!has([](const Expr& part) { return part.op() == Op::Coordinate; })) return false;
  if (!is_ordering(e.attribute().as<Function>())) return true;
  const std::vector<double> is_mixed =
      problem.dg.evaluate(any(e) && any(!e), merged(problem.arguments, {{"t", 0.0}})).values();
  return std::ranges::max(is_mixed) != 0;
}

void check_argument(const std::string& control, const ForwardProblem& problem,
                    const std::vector<Expr>& formulas, const Place& place) {
  if (const std::optional<DType> dtype = problem.arguments.at(control).type().dtype;
      dtype && !is_real(real_part(*dtype)))
    throw InputError(place, fmt::format("'{}' is {}, which has no gradient", control, to_string(*dtype)),
                     "give it real values");
  if (std::ranges::count(input_names(formulas), control) == 0)
    throw InputError(
        place, fmt::format("the objective does not depend on '{}'", control),
        "use it in the equation or in the objective, or leave it out; a step's size does not count");
  constexpr std::string_view kSmoothIt = "write a smooth transition, as with tanh((x - a) / width)";
  if (std::ranges::none_of(below_switches(formulas), is_input_among({control})))
    throw InputError(
        place,
        fmt::format("'{}' acts only through comparisons or rounding, so its gradient would be zero "
                    "whatever it does",
                    control),
        kSmoothIt);
  const std::vector<Expr> nodes = postorder(formulas);
  const auto moved =
      std::ranges::find_if(nodes, [&](const Expr& e) { return is_moved_switch(e, control, problem); });
  if (moved != nodes.end() && problem.dg.mesh().communicator().rank() == 0)
    log_warning(nearest_place(*moved),
                fmt::format("'{}' moves the switch '{}', and its gradient leaves out any jump there", control,
                            abbreviate(*moved)),
                fmt::format("if the value jumps, {}", kSmoothIt));
}

}  // namespace

std::string initial_control(const std::string& field) { return "initial." + field; }

void require_adjoints(const std::vector<std::string>& controls, const ForwardProblem& problem,
                      const Objective& objective, const State& like, const Fields& arguments) {
  std::vector<Weighted> calling;
  for (const Expr& formula : formulas_of(problem, objective))
    if (contains(formula, [](const Expr& e) { return is_call(e.op()); }))
      calling.push_back({1.0 * formula, 1});
  if (calling.empty()) return;
  const Fields fields = Packing(like).placeholders();
  NamedExprs adjoints;
  for (const std::vector<std::string>& names : {controls, names_of(fields)})
    for (const std::string& name : names)
      adjoints.emplace_back(name, adjoint(calling, {input(name)}).front());
  bind_template(adjoints, problem.dg).impl().specialize(merged(merged(arguments, fields), {{"t", 0.0}}));
}

void check_controls(const std::vector<std::string>& controls, const ForwardProblem& problem,
                    const Objective& objective, const Place& place) {
  const std::vector<std::string> initial =
      names_of(problem.initial, [](const auto& field) { return initial_control(field.first); });
  std::vector<std::string> known = names_of(problem.arguments);
  known.insert(known.end(), initial.begin(), initial.end());
  if (controls.empty())
    throw InputError(place, "there is nothing to take the gradient by", "name some of " + quoted_list(known));

  const std::vector<Expr> formulas = formulas_of(problem, objective);
  for (const std::string& control : controls) {
    if (std::ranges::count(controls, control) > 1 || std::ranges::count(known, control) > 1)
      throw InputError(place, fmt::format("'{}' is given twice", control), "remove one of them");
    if (problem.arguments.contains(control))
      check_argument(control, problem, formulas, place);
    else if (std::ranges::count(initial, control) == 0)
      throw InputError(
          place, fmt::format("'{}' is no parameter, data field or initial field", control),
          std::ranges::count(initial, initial_control(control)) > 0
              ? fmt::format("write '{}' for the field's initial values", initial_control(control))
          : control.starts_with(initial_control(""))
              ? fmt::format(
                    "the fields are {}; for another quantity, put a parameter or data in its initial formula",
                    quoted_list(initial))
              : suggest(control, known));
    else if (!std::holds_alternative<TimeLoop>(problem.solver))
      throw InputError(place, fmt::format("a steady state has no gradient by '{}'", control),
                       "leave it out, or step in time");
  }
}

}  // namespace opflow
