#include <opflow/solver/laws/derivatives.hpp>

#include <algorithm>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/formula.hpp>

namespace opflow {

FieldNames fields_in(const ConservationLaw& law, const Expr& e) {
  const std::vector<std::string> inputs = input_names({&e, 1});
  FieldNames found;
  for (const Expr& field : law.fields)
    if (std::ranges::binary_search(inputs, name_of(field))) found.insert(name_of(field));
  return found;
}

Expr with_derivatives(const Expr& term, const std::function<Expr(const Expr&)>& replace) {
  return rewrite_arguments(term, [&](const Expr& e) { return is_derivative(e) ? replace(e) : e; });
}

std::vector<Expr> derivatives_of(const Expr& term) {
  std::vector<Expr> found;
  with_derivatives(term, [&](const Expr& derivative) { return found.emplace_back(derivative); });
  return found;
}

FieldNames differentiated_fields(const ConservationLaw& law, const Expr& term) {
  FieldNames found;
  for (const Expr& derivative : derivatives_of(term)) found.merge(fields_in(law, derivative));
  return found;
}

Expr across(const Expr& derivative, const Expr& step) {
  const PlaceScope scope(derivative.place());
  if (derivative.op() == Op::Grad) return outer(step, normal());
  return derivative.op() == Op::Div ? dot(step, normal()) : -cross(step, normal());
}

Expr with_skew_derivatives(const ConservationLaw& law, const Expr& term) {
  const auto is_operator = [](const Expr& e) {
    return is_volume_op(e.op()) || e.op() == Op::Lift || e.op() == Op::OnQuadrature;
  };
  return rewrite_arguments(term, [&](const Expr& e) {
    if (!is_derivative_op(e.op()) || fields_in(law, e).empty() || contains(e.operand(0), is_operator))
      return e;
    return Expr(e.op(), {e.operand(0)}, /*attribute=*/true, e.place());
  });
}

bool is_field_derivative(const ConservationLaw& law, const Expr& e) {
  return is_derivative(e) && !fields_in(law, e).empty();
}

bool is_linear_in_derivatives(const ConservationLaw& law, const Expr& term) {
  return is_linear_formula(term, [&](const Expr& e) { return is_field_derivative(law, e); });
}

bool gives_state(const Expr& condition, const std::string& field) {
  return std::ranges::any_of(condition.operands(), [&](const Expr& state) {
    const Expr& value = without_annotations(state.operand(0));
    return state.attribute().name() == field &&
           (value.op() != Op::Input || value.attribute().name() != field);
  });
}

// No other state looks into the neighbours.
bool is_transmissive(const Expr& condition) { return contains(condition, Op::Across); }

bool leaves_viscous_terms_open(const ConservationLaw& law, const Expr& condition, const std::string& field) {
  if (gives_flux(law.boundary_viscous_flux, condition, field)) return false;
  // In a flux of other fields' derivatives alone, as of a wave's displacement, their values close the terms.
  FieldNames operands = differentiated_fields(law, law.viscous_flux.at(field));
  if (operands.contains(field)) operands = {field};
  return !operands.empty() && std::ranges::none_of(operands, [&](const std::string& name) {
    return gives_state(condition, name);
  });
}

FieldNames reachable(const FieldGraph& graph, const std::string& start) {
  FieldNames found{start};
  for (std::vector<std::string> pending{start}; !pending.empty();) {
    const auto edges = graph.find(pending.back());
    pending.pop_back();
    if (edges == graph.end()) continue;
    for (const std::string& next : edges->second)
      if (found.insert(next).second) pending.push_back(next);
  }
  return found;
}

}  // namespace opflow
