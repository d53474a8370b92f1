#include <opflow/potentials/operators.hpp>

#include <opflow/core/expr/multivector.hpp>
#include <opflow/potentials/symbols.hpp>

namespace opflow::potentials {
namespace {

Arg placed(Quantity quantity, const Place& place) { return {symbol(quantity, {}, place), place}; }

Expr weights_at(const Place& place) {
  return Arg(length(placed(Quantity::Velocity, place)), place) * placed(Quantity::RuleWeight, place);
}

Expr along_normal(const Expr& gradient) { return dot({gradient, gradient.place()}, curve_normal()); }

}  // namespace

Expr S(const Kernel& kernel, const Arg& density, const At& at) {
  return symbol({Layer::Single, false}, kernel, density, at);
}

Expr D(const Kernel& kernel, const Arg& density, const At& at) {
  return symbol({Layer::Double, false}, kernel, density, at);
}

Expr grad_S(const Kernel& kernel, const Arg& density, const At& at) {
  return symbol({Layer::Single, true}, kernel, density, at);
}

Expr grad_D(const Kernel& kernel, const Arg& density, const At& at) {
  return symbol({Layer::Double, true}, kernel, density, at);
}

Expr dn_S(const Kernel& kernel, const Arg& density, Side side) {
  return along_normal(grad_S(kernel, density, {.side = side}));
}

Expr dn_D(const Kernel& kernel, const Arg& density, Side side) {
  return along_normal(grad_D(kernel, density, {.side = side}));
}

Expr position(const std::string& targets, Here here) { return symbol(Quantity::Position, targets, here); }

Expr curve_tangent(Here here) {
  const Arg velocity = placed(Quantity::Velocity, here);
  return velocity / length(velocity);
}

Expr curve_normal(Here here) {
  const Expr normal = dual(VectorSpace(2).vector(curve_tangent(here))).vector();
  return annotate({normal, here}, Shape{2});  // Gives it the caller's place.
}

Expr curvature(Here here) {
  const Arg velocity = placed(Quantity::Velocity, here);
  return Arg(cross(velocity, placed(Quantity::Acceleration, here)), here) / pow(length(velocity), 3);
}

Expr curve_index(Here here) { return cast(placed(Quantity::CurveIndex, here), DType::Int32); }
Expr weights(Here here) { return weights_at(here); }
Expr curve_integral(const Arg& a) { return sum({a * weights_at(a.place), a.place}); }

}  // namespace opflow::potentials
