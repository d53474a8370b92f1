#include <opflow/solver/laws/potential_terms.hpp>

#include <opflow/core/expr/composites.hpp>
#include <opflow/core/expr/evaluator.hpp>
#include <opflow/solver/laws/flux_terms.hpp>

namespace opflow {
namespace {

/// Within each element, discretized just as the fluxes are. The power is taken last, at the points of the
/// rule.
Expr gradient_of_power(const Expr& base, int exponent, int degree) {
  const Expr e = pow(base, exponent);
  const Expr weak =
      lift(sampled(pow(interior(base), exponent) * normal(), degree)) - weak_grad(sampled(e, degree));
  return degree ? weak : unless_aliased(by_shape(grad(e), weak), (grad(e) + weak) / 2);
}

}  // namespace

bool has_slope(const ConservationLaw& law) {
  return law.model.potential && !constant_value(without_annotations(law.model.potential->height));
}

Expr interpolated_height(const ModelTraits::Potential& potential) {
  const Expr& height = without_annotations(potential.height);
  return {Op::Store, {height}, std::string(), height.place()};
}

Expr with_interpolated_height(const ConservationLaw& law, const Expr& e) {
  if (!has_slope(law)) return e;
  const Expr interpolant = interpolated_height(*law.model.potential);
  // The annotations of a height, such as that it is one number, need not hold for what replaces it at a
  // shore.
  return rewrite_bottom_up({&e, 1}, [&](const Expr& node) {
    const Expr& bare = without_annotations(node);
    return bare == interpolant.operand(0) || bare == interpolant ? interpolant : node;
  })[0];
}

// With the level h and the height b, -h grad b is grad(b² / 2) - (h + b) grad b. Where h + b is constant,
// that is the gradient of h² / 2 with any rule. The height counts from its mean, so that a high one loses no
// digits.
Expr force_of_potential(const ConservationLaw& law) {
  const ModelTraits::Potential& potential = *law.model.potential;
  const Expr height = interpolated_height(potential), b = height - element_mean(height);
  const int degree = law.quadrature;
  const Expr within =
      gradient_of_power(b, 2, degree) / 2 - (input(potential.level) + b) * gradient_of_power(b, 1, degree);
  const Expr on_steps = with_interpolated_height(law, law.model.nonconservative.at(potential.pushed));
  return potential.weight * within - lift(sampled(on_steps, degree));
}

}  // namespace opflow
