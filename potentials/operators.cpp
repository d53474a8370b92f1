#include <opflow/potentials/operators.hpp>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/potentials/symbols.hpp>

namespace opflow::potentials {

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
  return dot(grad_S(kernel, density, {.side = side}), curve_normal());
}

Expr dn_D(const Kernel& kernel, const Arg& density, Side side) {
  return dot(grad_D(kernel, density, {.side = side}), curve_normal());
}

Expr position(const std::string& targets, Here here) { return symbol(Quantity::Position, targets, here); }
Expr curve_tangent(Here here) { return symbol(Quantity::Tangent, {}, here); }
Expr curve_normal(Here here) { return symbol(Quantity::Normal, {}, here); }
Expr curvature(Here here) { return symbol(Quantity::Curvature, {}, here); }
Expr curve_index(Here here) { return symbol(Quantity::CurveIndex, {}, here); }
Expr weights(Here here) { return symbol(Quantity::Weights, {}, here); }

Expr curve_integral(const Arg& a) {
  const PlaceScope scope(a.place);
  return sum(a * weights());
}

}  // namespace opflow::potentials
