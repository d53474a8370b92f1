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
/// Every neighbour keeps some weight, also in a corner, where no weights reach their target.
constexpr double kLeastTilt = 0.1;
/// A depth below this share of its element's greatest may be rounding.
constexpr double kLeastWetness = 1e-6;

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

/// Of a value on faces, over the element's surface.
Expr weighted_mean(const Expr& value, const Expr& weight) {
  const Expr total = element_integral(weight);
  return element_integral(weight * value) / where(total > 0, total, 1);
}

/// A weight for the neighbour across each face, which on a boundary is the element itself. They put the
/// neighbours' centre straight behind the boundary: a centre to one side would drag the flow along it.
Expr weights_of_neighbours(int dimension) {
  Expr weight = 1.0 + 0 * face_area();
  if (dimension == 1) return weight;
  const Expr position = dimension == 2 ? stack({x(), y()}) : stack({x(), y(), z()}), n = normal();
  // Both are counted from the element's centre, so that periodic sides do not show.
  const Expr point = interior(position - element_mean(position)), neighbour = point - across(point);
  const Expr on_boundary = where(length(neighbour) < length(point) / 100, 1.0, 0.0);
  const Expr target = weighted_mean(point, on_boundary), normals = weighted_mean(outer(n, n), on_boundary);

  // Each pass tilts the weights just enough to undo the miss in its own direction.
  for (int pass = 0; pass < 2 * dimension - 3; ++pass) {
    const Expr centre = weighted_mean(neighbour, weight), miss = target - centre;
    const Expr along = miss - dot(normals, miss), offset = dot(along, neighbour - centre);
    const Expr spread = weighted_mean(offset * offset, weight);
    weight *=
        min(max(1 + offset * dot(along, miss) / where(spread > 0, spread, 1), kLeastTilt), 1 / kLeastTilt);
  }
  return weight;
}

/// The element's own mean lies too near the boundary: on triangles it lets waves grow.
Expr mean_nearby(const ConservationLaw& law, const Expr& q, const Expr& weight) {
  const Expr theirs = across(interior(element_mean(q)));
  if (!law.model.potential) return weighted_mean(theirs, weight);
  // Dry land tells nothing of the water's level. A shore is of first order, so it may copy its own values.
  const Expr depth = input(law.model.potential->level);
  const Expr wet = where(element_minimum(depth) > kLeastWetness * element_maximum(depth), 1.0, 0.0);
  return where(wet > 0, weighted_mean(theirs, weight * across(interior(wet))), q);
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

NamedExprs transmissive(const ConservationLaw& law, int dimension) {
  ConservationLaw::Table flat;
  for (const Expr& field : law.fields) flat.emplace(name_of(field), without_slope(field));
  const Expr sound = is_sound(law, flat), weight = weights_of_neighbours(dimension);
  const auto continued = [&](const Expr& q) {
    const Expr nearby = mean_nearby(law, q, weight);
    return where(has_lines(), where(sound, without_slope(q), nearby), nearby);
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
