#include <opflow/core/expr/shocks.hpp>

#include <limits>
#include <numbers>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/composites.hpp>
#include <opflow/core/expr/formula.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/remainder.hpp>

namespace opflow {
namespace {

/// Keeps quotients finite, in float32 too.
constexpr double kTiny = 1e-30;

/// The mesh's dimension, as a value on faces. It folds to a constant.
Expr dimension() {
  const Expr ones = 1 + 0 * normal();
  return dot(ones, ones);
}

/// A W such that any polynomial that is nowhere negative has a mean of at least W times its mean over one
/// face. It is the end weight of a Radau or Lobatto rule along the element's height, where cross sections
/// grow as a power that is the height ratio less 1. All faces take the least, since that one limits the step
/// anyway. A pyramid's sections are not all alike, but its sides bear a W that is at least an eighth larger
/// than a cube's.
Expr face_share() {
  const Expr half = floor_divide(order(), 2), ratio(Op::HeightRatio, {}, {}, current_place());
  return ratio / ((half + 1) * (order() - half + ratio));
}

/// A negative number is refused. Of a value that is known only later, the magnitude is taken.
Expr magnitude_of(const Arg& a, std::string_view what) {
  check_constant(a, what, [](double value) { return value >= 0; }, "give 0 or more");
  return abs(a);
}

Expr on_grid(const Expr& e, int quadrature) { return quadrature ? on_quadrature(e, quadrature) : e; }

/// A condition would pass for the number 0 or 1, and limit nothing.
void check_constraint(const Expr& constraint) {
  if (constraint.op() != Op::Pointwise) return;
  if (const auto f = constraint.attribute().as<Function>(); is_predicate(f) || is_logical(f))
    throw InputError(constraint.place(),
                     fmt::format("the constraint '{}' is a condition", abbreviate(constraint)),
                     "give what is to stay positive: for u < 1, write 1 - u");
}

/// The constraint with each field, or result of an operator, replaced.
Expr with_fields(const Expr& constraint, const std::function<Expr(const Expr&)>& replace) {
  return rewrite_arguments(constraint, [&](const Expr& e) {
    if (e.op() == Op::Coordinate)
      throw InputError(
          nearest_place(e), fmt::format("a constraint of limiter_factor cannot depend on '{}'", to_string(e)),
          "write it with fields alone; to keep u above a profile, make their difference the field");
    const bool varies = e.op() == Op::Input || e.op() == Op::Lift || is_volume_op(e.op());
    return varies ? replace(e) : e;
  });
}

/// The least value of the constraint wherever a stage relies on it, with the fields scaled by `factor`.
Expr least_value(const Expr& constraint, const Expr& factor, int quadrature) {
  const auto at = [&](const std::function<Expr(const Expr&)>& points) {
    return with_fields(constraint, [&](const Expr& field) {
      const Expr mean = element_mean(field), value = points(field);
      return where(equal(factor, 1), value, mean + factor * (value - mean));
    });
  };
  Expr least = min(element_minimum(at(std::identity())),
                   at([&](const Expr& field) { return remainder_of_mean(field, quadrature); }));
  if (quadrature == 0) return least;
  const Expr inside = at([&](const Expr& field) { return on_quadrature(field, quadrature); });
  const Expr on_faces = at([&](const Expr& field) { return on_quadrature(interior(field), quadrature); });
  return min(least, min(element_minimum(inside), element_minimum(on_faces)));
}

/// A mean, changed by as much as rounding may have. Only in float32 is a change of 1e-10 lost.
Expr rounded_mean(const Expr& field) {
  const Expr mean = element_mean(field);
  return mean * where(equal(mean + 1e-10 * mean, mean), 1 + 1e-5, 1 + 2e-14);
}

/// A concave function lies above its chord, so it is enough that the chord stays above the floor. Values may
/// miss it by their `rounding`, as 1 - u does at the mean of u = 1.
Expr chord_factor(const Expr& at_mean, const Expr& least, const Expr& floor, const Expr& rounding) {
  const Expr missed = where(floor >= at_mean, 0, (at_mean - floor) / (at_mean - least));
  const Expr factor = where(floor <= least || (at_mean <= rounding && floor - rounding <= least), 1, missed);
  return where(-floor - rounding > at_mean, std::numeric_limits<double>::quiet_NaN(), factor);
}

}  // namespace

Expr remainder_of_mean(const Expr& field, int quadrature) {
  const Expr mean = element_mean(field), share = face_share();
  const Expr excess = element_integral(on_grid(share / (1 - share) * (mean - interior(field)), quadrature));
  return mean + excess / element_integral(on_grid(1 + 0 * share, quadrature));
}

Expr shock_sensor(const Arg& a) {
  const PlaceScope scope(a.place);
  // Scaled by the sum of its entries' peaks, so that the squares neither overflow nor vanish.
  const Expr scale = max(pow(length(sqrt(element_maximum(abs(a)))), 2), kTiny);
  const Expr modes = to_modes(a) / scale, energy = pow(length(modes), 2);
  return element_sum(where(equal(mode_degree(), order()), energy, 0)) / max(element_sum(energy), kTiny);
}

Expr artificial_viscosity(const Arg& sensor, const Arg& speed, const Arg& strength, const Arg& threshold) {
  const PlaceScope scope(sensor.place);
  const Expr decades = log10(max(sensor, kTiny) * pow(order(), 4) /
                             magnitude_of(threshold, "the threshold of artificial_viscosity"));
  const Expr ramp = where(decades <= -1, 0, (1 + sin(std::numbers::pi / 2 * min(decades, 1))) / 2);
  const Expr inradius = element_volume() / element_integral(1 / dimension());
  return magnitude_of(strength, "the strength of artificial_viscosity") * element_maximum(abs(speed)) *
         (2 * inradius / order()) * ramp;
}

Expr limiter_factor(const Arg& constraints, const Arg& floor, int quadrature) {
  const PlaceScope scope(constraints.place);
  const Expr all = bare_formula(constraints.expr), least = magnitude_of(floor, "the floor of limiter_factor");
  Expr factor = 1;
  for (const Expr& constraint : all.op() == Op::Stack ? all.operands() : std::span(&all, 1)) {
    check_constraint(constraint);
    const Expr at_mean = with_fields(constraint, [](const Expr& field) { return element_mean(field); });
    const Expr rounding = abs(with_fields(constraint, rounded_mean) - at_mean);
    factor = factor * chord_factor(at_mean, least_value(constraint, factor, quadrature), least, rounding);
  }
  return annotate(factor, Type(Domain::element(), Shape{}));
}

Expr scale_about_mean(const Arg& a, const Arg& factor) {
  const PlaceScope scope(a.place);
  const Expr mean = element_mean(a);
  return where(equal(factor, 1), a, mean + factor * (a - mean));
}

}  // namespace opflow
