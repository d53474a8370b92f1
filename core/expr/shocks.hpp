// Shock capturing and positivity, for any equation. docs/shocks.md has the conditions and examples.
#pragma once

#include <opflow/core/expr/language.hpp>

OPFLOW_BEGIN_API

// Shocks.
/// The share of a's squared norm that is in the highest modes, for each element. It is 0 for a zero field.
/// After Persson and Peraire.
Expr shock_sensor(const Arg& a);

/// A viscosity for each element, of at most strength × speed × h / N. Here h is twice the inradius and N the
/// order. It starts where the sensor is a tenth of threshold / N^4, and is full at ten times that.
Expr artificial_viscosity(const Arg& sensor, const Arg& speed, const Arg& strength = 0.25,
                          const Arg& threshold = 0.01);

/// The factor for scale_about_mean() that keeps the constraints at or above `floor` in each element. It lies
/// from 0 to 1, and is NaN where even the means miss a constraint by more than `floor`. After Zhang and Shu.
/// `constraints` is a concave scalar function of the fields, or a stack in which each is concave where the
/// earlier ones hold. `quadrature` is the conservation law's.
Expr limiter_factor(const Arg& constraints, const Arg& floor, int quadrature = 0);

/// Scales a's departure from its mean in each element. A factor of 1 changes no bit.
Expr scale_about_mean(const Arg& a, const Arg& factor);

OPFLOW_END_API
