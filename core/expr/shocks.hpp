// Shock capturing and positivity, for any equation. docs/shocks.md has the conditions and examples.
#pragma once

#include <opflow/core/expr/language.hpp>

namespace opflow {

/// For each element, the share of a's squared norm that is in the modes of the highest degree: 0 to 1, and 0
/// for a zero field. After Persson and Peraire.
Expr shock_sensor(const Arg& a);

/// For each element, up to strength × speed × h / N, with h twice the inradius. It sets in where the sensor
/// is a tenth of threshold / N^4, and is full at ten times that.
Expr artificial_viscosity(const Arg& sensor, const Arg& speed, const Arg& strength = 0.25,
                          const Arg& threshold = 0.01);

/// For each element, a factor from 0 to 1 such that the constraints are at least `floor` once all fields in
/// them are scaled by it about their means. After Zhang and Shu.
///
/// `constraints` is a concave scalar function of the fields, or a stack of them in which each need only be
/// concave where the earlier ones hold. The factor is NaN where the means miss one by more than `floor`.
/// `quadrature` is that of the conservation law.
Expr limiter_factor(const Arg& constraints, const Arg& floor, int quadrature = 0);

/// Scales a's departure from its mean in each element. A factor of 1 keeps every bit.
Expr scale_about_mean(const Arg& a, const Arg& factor);

}  // namespace opflow
