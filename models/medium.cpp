#include <opflow/models/medium.hpp>

#include <algorithm>
#include <unordered_map>

#include <opflow/core/expr/formula.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/pairs.hpp>

namespace opflow::models {
namespace {

/// Within an element.
enum class Variation : std::uint8_t { None, Steps, Any };

bool has_one_value_in_element(const Expr& e) {
  if (e.op() == Op::Annotate) {
    const std::optional<Domain>& domain = e.attribute().as<Type>().domain;
    return domain == Domain::scalar() || domain == Domain::element();
  }
  return e.op() == Op::Literal || e.op() == Op::InRegion || e.op() == Op::ElementVolume ||
         e.op() == Op::HasLines || is_reduction(e.op()) || is_element_reduction(e.op()) || e == t();
}

Variation variation_of(const Expr& formula) {
  std::unordered_map<Expr, Variation> found;
  for (const Expr& e : postorder({&formula, 1})) {
    Variation most = is_algebra_op(e.op()) || is_call(e.op()) ? Variation::None : Variation::Any;
    for (const Expr& operand : e.operands()) most = std::max(most, found.at(operand));
    if (is_piecewise_constant(e)) most = std::min(most, Variation::Steps);
    found.emplace(e, has_one_value_in_element(e) ? Variation::None : most);
  }
  return found.at(formula);
}

bool is_elementwise(const Expr& e) { return variation_of(e) == Variation::None; }

/// Of values that are not negative. An integral would do worse, since some nodes have negative weights.
Expr mean_of_nodes(const Expr& a) { return element_sum(a) / element_sum(where(a >= 0, 1.0, 0.0)); }

Expr harmonic_mean_of_nodes(const Expr& a) {
  return where(element_minimum(a) > 0, 1 / mean_of_nodes(1 / where(a > 0, a, 1.0)), 0.0);
}

/// A grid takes this by interpolation, and not by its formula.
Expr on_grid(const Expr& nodal) {
  return on_quadrature(Expr(Op::Store, {nodal}, std::string(), nodal.place()), Domain::kAutomaticQuadrature);
}

/// It is written so that the compiler drops the grid for an input that turns out to be one number.
Expr projected_product(const Expr& coefficient, const Expr& rate) {
  const Expr least = element_minimum(coefficient), excess = on_grid(coefficient - least);
  // Next to a step the polynomial overshoots, and the coefficient must stay positive.
  return least * rate + project(where(excess < 0, max(excess, -least / 2), excess) * on_grid(rate));
}

/// Segments have lines, but an exact mass matrix.
Expr unless_collocated(int dimension, const Expr& e, const Expr& collocated) {
  return dimension == 1 ? e : where(has_lines(), collocated, e);
}

}  // namespace

Expr Medium::averaged(const Expr& parameter, Expr (*mean)(const Expr&)) const {
  // All or none, since the mean of one may not suit the nodal values of another.
  return model_->deferred({parameter, stack(parameters_)}, [=, d = model_->dimension()](Blueprint::Filled v) {
    const bool has_steps = !is_elementwise(v[0]) && variation_of(v[1]) == Variation::Steps;
    return has_steps ? unless_collocated(d, mean(1.0 * v[0]), v[0]) : v[0];
  });
}

Expr Medium::density(const Expr& parameter) const { return averaged(parameter, mean_of_nodes); }
Expr Medium::speed(const Expr& parameter) const { return averaged(parameter, harmonic_mean_of_nodes); }

Expr Medium::times(const Expr& coefficient, const Expr& rate) const {
  return model_->deferred({coefficient, rate, stack(parameters_)},
                          [d = model_->dimension()](Blueprint::Filled v) {
                            const Expr plain = v[0] * v[1];
                            if (is_elementwise(v[0]) || variation_of(v[2]) != Variation::Any) return plain;
                            return unless_collocated(d, projected_product(1.0 * v[0], v[1]), plain);
                          });
}

Expr Medium::impedance(const Expr& at_nodes) const {
  return model_->deferred({at_nodes, stack(parameters_)}, [](Blueprint::Filled v) {
    if (is_elementwise(v[0]) || variation_of(v[1]) != Variation::Any) return v[0];
    const Expr least = element_minimum(v[0]);
    return where(has_lines(), v[0], least + (element_maximum(v[0]) - least) / 2);
  });
}

}  // namespace opflow::models
