// Layer potentials and the geometry of curves, as expressions. They belong to no geometry until they are
// bound.
#pragma once

#include <opflow/core/expr/language.hpp>

OPFLOW_BEGIN_API
namespace potentials {

/// A fundamental solution G(x, y).
struct Kernel {
  std::optional<Expr> wave_number = {};
};

/// G = -log |x - y| / (2 pi).
inline const Kernel laplace{};
/// G = i hankel0(k |x - y|) / 4, for real k.
inline Kernel helmholtz(const Arg& k) { return {k.expr}; }

/// Which limit a potential takes on a curve. The principal value is the mean of the other two.
enum class Side : std::uint8_t { PrincipalValue, Interior, Exterior };

struct At {
  /// The default is the curves' nodes.
  std::string targets = {};
  /// Applies to points on a curve.
  Side side = Side::PrincipalValue;
};

// Layer potentials.
/// The single layer: the integral of G(x, y) density(y). It runs over all curves.
Expr S(const Kernel& kernel, const Arg& density, const At& at = {});
/// The double layer, with G's normal derivative at y.
Expr D(const Kernel& kernel, const Arg& density, const At& at = {});
/// Their gradients in x.
Expr grad_S(const Kernel& kernel, const Arg& density, const At& at = {});
Expr grad_D(const Kernel& kernel, const Arg& density, const At& at = {});
/// Their normal derivatives at x, on the curves.
Expr dn_S(const Kernel& kernel, const Arg& density, Side side = Side::PrincipalValue);
Expr dn_D(const Kernel& kernel, const Arg& density, Side side = Side::PrincipalValue);

// The curves' geometry.
/// The coordinates of a set of targets, or of the curves' nodes.
Expr position(const std::string& targets = {}, Here here = Here::current());
/// The unit tangent, with the interior on its left.
Expr curve_tangent(Here here = Here::current());
/// The outward unit normal.
Expr curve_normal(Here here = Here::current());
/// Positive where the interior is convex.
Expr curvature(Here here = Here::current());
/// The position of each node's curve in the list.
Expr curve_index(Here here = Here::current());
/// Each node's share of arc length.
Expr weights(Here here = Here::current());
/// Integrates over all curves by arc length.
Expr curve_integral(const Arg& a);

// Hankel functions of the first kind. They work in any operator, and are J(x) + i Y(x), for a positive real
// x below 1e15.
Expr hankel0(const Arg& x);
Expr hankel1(const Arg& x);

}  // namespace potentials
OPFLOW_END_API
