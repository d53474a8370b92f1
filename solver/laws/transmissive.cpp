// A transmissive boundary asks that the fields have no slope across it. To copy the interior values would not
// do that: the boundary's element would extrapolate its polynomial into whatever enters, without bound.
#include <opflow/solver/laws/transmissive.hpp>

#include <opflow/core/expr/across.hpp>
#include <opflow/core/expr/formula.hpp>
#include <opflow/core/expr/pairs.hpp>
#include <opflow/solver/laws/derivatives.hpp>

namespace opflow {
namespace {

/// In radians, more or less. It is beyond the rounding of a mesh file.
constexpr double kLargestSkew = 1e-3;

/// Whether the face has an equal one opposite, and all others at right angles.
Expr is_square_to_element() {
  const Expr n = normal(), spread = element_integral(outer(n, n));
  return length(dot(spread, n) / (2 * face_area()) - n) < kLargestSkew;
}

/// The lift of this step cancels the normal derivative at the face, so an entering wave keeps its value
/// there. A flow along the face is left alone. It is stable only on elements that are square to the face.
Expr without_slope(const Expr& q) {
  return q - element_volume() / (face_area() * order() * (order() + 1)) * dot(grad(q), normal());
}

/// Over the element's neighbours, by the areas of their faces. The element's own mean lies too near the
/// boundary: on triangles it lets waves grow.
Expr mean_nearby(const Expr& q) {
  return element_integral(across(interior(element_mean(q)))) / element_integral(1.0 + 0 * face_area());
}

/// Whether a state can stand outside. Beside a shock, the slope may overshoot.
Expr is_sound(const ConservationLaw& law, const ConservationLaw::Table& state) {
  const auto outside = [&](const Expr& e) {
    return rewrite_arguments(bare_formula(e), [&](const Expr& argument) {
      const bool is_field = argument.op() == Op::Input && state.contains(name_of(argument));
      return is_field ? state.at(name_of(argument)) : argument;
    });
  };
  Expr sound = is_square_to_element();
  for (const Expr& value : law.positive) sound = sound && outside(value) >= value / 2;
  if (law.wave_speed && !fields_in(law, *law.wave_speed).empty())
    sound = sound && abs(outside(*law.wave_speed)) <= 2 * abs(*law.wave_speed);
  return sound;
}

Expr median(const Expr& a, const Expr& b, const Expr& c) { return max(min(a, b), min(max(a, b), c)); }

}  // namespace

NamedExprs transmissive(const ConservationLaw& law) {
  ConservationLaw::Table flat;
  for (const Expr& field : law.fields) flat.emplace(name_of(field), without_slope(field));
  const Expr sound = is_sound(law, flat);
  const auto continued = [&](const Expr& q) {
    return where(has_lines(), where(sound, without_slope(q), mean_nearby(q)), mean_nearby(q));
  };

  NamedExprs states;
  for (const Expr& field : law.fields) {
    Expr state = continued(field);
    // Over a slope, a lake continues with its level, and a stream with its depth.
    if (const auto& potential = law.model.potential; potential && potential->level == name_of(field))
      state = median(field, state, continued(field + potential->height) - potential->height);
    states.emplace_back(name_of(field), state);
  }
  return states;
}

}  // namespace opflow
