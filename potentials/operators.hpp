// Layer potentials and the geometry of curves, as expressions. They belong to no geometry until they are
// bound.
#pragma once

#include <opflow/core/expr/language.hpp>

namespace opflow::potentials {

/// A fundamental solution G(x, y).
struct Kernel {
  std::optional<Expr> wave_number = {};
};

/// -log |x - y| / (2 pi)
inline const Kernel laplace{};
/// i hankel0(k |x - y|) / 4, for a real scalar k.
inline Kernel helmholtz(const Arg& k) { return {k.expr}; }

/// The limit that a potential takes on a curve. The principal value is the mean of the other two.
enum class Side : std::uint8_t { PrincipalValue, Interior, Exterior };

/// Where a potential is evaluated.
struct At {
  /// One of the geometry's sets of targets. Left empty, the nodes of the curves.
  std::string targets = {};
  /// For the points that lie on a curve.
  Side side = Side::PrincipalValue;
};

/// The single layer: the integral of G(x, y) density(y) over all curves.
Expr S(const Kernel& kernel, const Arg& density, const At& at = {});
/// The double layer, which has the derivative of G along the normal at y in its place.
Expr D(const Kernel& kernel, const Arg& density, const At& at = {});
/// Their gradients in x.
Expr grad_S(const Kernel& kernel, const Arg& density, const At& at = {});
Expr grad_D(const Kernel& kernel, const Arg& density, const At& at = {});
/// Their derivatives along the normal at x, on the curves.
Expr dn_S(const Kernel& kernel, const Arg& density, Side side = Side::PrincipalValue);
Expr dn_D(const Kernel& kernel, const Arg& density, Side side = Side::PrincipalValue);

/// The coordinates of a set of targets, or of the curves' nodes.
Expr position(const std::string& targets = {}, Here here = Here::current());
/// Of unit length, with the interior on its left.
Expr curve_tangent(Here here = Here::current());
/// Of unit length, and pointing to the exterior.
Expr curve_normal(Here here = Here::current());
/// Positive where the interior is convex.
Expr curvature(Here here = Here::current());
/// The position of a node's curve in the geometry's list.
Expr curve_index(Here here = Here::current());
/// The length of curve that each node stands for.
Expr weights(Here here = Here::current());
/// Over all curves, by arc length.
Expr curve_integral(const Arg& a);

}  // namespace opflow::potentials
