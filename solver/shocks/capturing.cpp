#include <opflow/solver/shocks/capturing.hpp>

#include <algorithm>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/composites.hpp>
#include <opflow/core/expr/evaluator.hpp>
#include <opflow/core/expr/formula.hpp>
#include <opflow/core/expr/pairs.hpp>
#include <opflow/solver/laws/extra_fields.hpp>
#include <opflow/solver/laws/potential_terms.hpp>

namespace opflow {
namespace {

/// An element counts as at least this share as troubled as its neighbours.
constexpr double kShareOfNeighbours = 0.5;
/// The fastest rate of the viscosity, over that of the waves.
constexpr double kViscosity = 0.5;
/// Any dissipation finds the right shocks of a model, and this share of the full one keeps them sharp. A
/// typed flux may be neither convex nor entropy-stable, and needs it all.
constexpr double kStrengthOfModels = 0.5;

/// A field that has no terms at all is a coefficient.
bool has_nonlinear_flux(const ConservationLaw& law) {
  std::vector<std::string> moving;
  for (const Expr& field : law.fields)
    if (const std::string name = name_of(field);
        law.flux.contains(name) || law.viscous_flux.contains(name) ||
        (law.rhs.contains(name) && constant_value(law.rhs.at(name)) != 0.0))
      moving.push_back(name);
  return std::ranges::any_of(law.flux, [&](const auto& named) {
    return Dependence({&named.second, 1}, is_input_among(moving)).degree(named.second) == Degree::Nonlinear;
  });
}

/// Whether a sensor of the fields' modes feeds one of its terms.
bool has_artificial_viscosity(const ConservationLaw& law) {
  const auto has_sensor = [&](const auto& named) {
    return contains(named.second, [&](const Expr& e) {
      return is_element_reduction(e.op()) && contains(e, [&](const Expr& inner) {
               return inner.op() == Op::ToModes && !fields_in(law, inner).empty();
             });
    });
  };
  return std::ranges::any_of(law.viscous_flux, has_sensor) || std::ranges::any_of(law.rhs, has_sensor);
}

/// From the Jacobian of the flux. Nothing if that is too large, or not a formula of the fields' values.
std::optional<Expr> estimated_speed(const std::vector<WaveSystem>& waves) {
  std::optional<Expr> speed;
  for (const WaveSystem& system : waves)
    speed = speed ? max(*speed, system.wave_speed()) : system.wave_speed();
  return speed;
}

Expr rusanov_flux(const ConservationLaw& law, const Expr& field, const Expr& speed) {
  return dot(avg(law.flux.at(name_of(field)), law.boundaries), normal()) +
         speed * jump(field, law.boundaries) / 2;
}

bool is_formula_of_fields(const ConservationLaw& law, const Expr& e) {
  const FieldNames fields = fields_in(law, e);
  return !fields.empty() && is_pointwise_in(e, fields);
}

/// Where a flux is not convex, a wave between two states may be faster than those of both. Without its speed
/// in Rusanov's flux, a jump could stand that should open.
void heed_waves_between(ConservationLaw& law) {
  const Expr halfway = rewrite_arguments(bare_formula(*law.wave_speed), [&](const Expr& e) {
    return e.op() == Op::Literal || e.op() == Op::Normal || e.op() == Op::FaceArea ? e
                                                                                   : avg(e, law.boundaries);
  });
  for (const Expr& field : law.fields) {
    if (!law.flux.contains(name_of(field))) continue;
    const Expr flux = rusanov_flux(law, field, max(larger_speed(law), abs(halfway)));
    law.model.subcell_flux.emplace(name_of(field), flux);
    law.numerical_flux.emplace(name_of(field), flux);
  }
}

/// Rusanov's flux, or over a slope the model's form of it, without the push that the scheme adds on faces.
Expr positive_flux(const ConservationLaw& law, const Expr& field) {
  const std::string name = name_of(field);
  const auto &whole = law.model.subcell_flux, &push = law.model.nonconservative;
  if (!whole.contains(name)) return rusanov_flux(law, field, larger_speed(law));
  return push.contains(name) ? whole.at(name) - push.at(name) : whole.at(name);
}

/// Rusanov's flux is the one that keeps means positive, so troubled elements take it on their faces.
void yield_to_rusanov(ConservationLaw& law, const Expr& troubled) {
  if (law.positive.empty() || (!law.model.subcell_flux.empty() && !has_slope(law))) return;
  const Expr share = max(interior(troubled), exterior(troubled, law.boundaries));
  for (const Expr& field : law.fields)
    if (const auto given = law.numerical_flux.find(name_of(field));
        given != law.numerical_flux.end() && !law.model.face_flux.contains(given->first)) {
      const Expr rusanov = positive_flux(law, field);
      given->second = where(share < 1, given->second + share * (rusanov - given->second), rusanov);
    }
}

/// For each element: its surface over its volume.
Expr surface_ratio() { return element_integral(1 + 0 * face_area()) / element_volume(); }

/// The least of the fields' diffusivities. Nothing if one that has a flux lacks it, other than a density.
std::optional<Expr> common_diffusivity(const ConservationLaw& law, const Positivity& positivity) {
  std::optional<Expr> least;
  for (const Expr& field : law.fields) {
    const std::string name = name_of(field);
    if (!law.flux.contains(name) || positivity.keeps_away_from_zero(field)) continue;
    if (!law.viscous_flux.contains(name)) return std::nullopt;
    ConservationLaw alone = law;
    alone.viscous_flux = {{name, law.viscous_flux.at(name)}};
    least = least ? min(*least, *diffusivity(alone)) : diffusivity(alone);
  }
  return least;
}

/// For each element: its `diffusivity` over that of Rusanov's flux between its nodes.
Expr viscous_share(const ConservationLaw& law, const Expr& diffusivity) {
  const Expr ones = 1 + 0 * normal(), width = 2 * element_maximum(dot(ones, ones)) / surface_ratio();
  const Expr numerical = element_maximum(larger_speed(law)) * width / (order() + 1) / 2;
  return where(numerical > 0, max(element_minimum(interior(diffusivity) + 0 * face_area()), 0) / numerical,
               0);
}

/// A viscous flux of high order may draw on an element that has nothing left, such as cold gas ahead of a
/// shock. So it is cut back on the faces where it would empty a mean faster than the step can follow.
void curb_viscous_fluxes(const ConservationLaw& law, const Positivity& positivity, NamedExprs& rates) {
  const Expr most = element_maximum(abs(interior(*diffusivity(law))) + 0 * face_area());
  const Expr speed = element_maximum(larger_speed(law)) + most * pow(order() + 1, 2) * surface_ratio();
  const Expr on_faces = max(interior(speed), exterior(speed, {{"default", {}}}));
  ConservationLaw::Table fluxes, gains;
  for (const Expr& field : law.fields) {
    if (!law.viscous_flux.contains(name_of(field))) continue;
    const Expr flux = viscous_terms(law, field).common;
    fluxes.emplace(name_of(field), flux);
    gains.emplace(name_of(field), flux / where(on_faces > 0, on_faces, 1));
  }
  const Expr cut = 1 - positivity.bearable_share(gains);
  for (auto& [name, rate] : rates) {
    if (!fluxes.contains(name)) continue;
    const Expr excess = cut * fluxes.at(name), over_integrated = lift(on_quadrature(excess, law.quadrature));
    rate = rate - (may_use_lines(law) ? where(has_lines(), lift(excess), over_integrated) : over_integrated);
  }
}

/// A viscosity that vanishes on the element's faces, and so changes no mean. The modes are its
/// eigenfunctions. At full `strength` it damps the highest about as fast as waves cross the nodes, so that
/// the step can stay.
Expr spectral_viscosity(const ConservationLaw& law, const Expr& field, const Expr& strength) {
  const auto& potential = law.model.potential;
  Expr level = potential && potential->level == name_of(field) ? field + potential->height : field;
  if (potential && is_extra(law, name_of(field))) level += concentration(law, field) * potential->height;
  const Expr k = mode_degree();
  const Expr rough = from_modes(k * (k + 1) / (order() * (order() + 1)) * to_modes(level));
  const Expr crossing = element_maximum(larger_speed(law)) * surface_ratio();
  const Expr rate = kViscosity * (order() + 1) * (order() + 2) * crossing / 2;
  return -strength * rate * by_shape(rough, rough - element_mean(rough));
}

}  // namespace

std::unique_ptr<ShockCapturer> ShockCapturer::of(const Operator& rates, const FieldShapes& shapes,
                                                 int dimension, const FieldNames& complex_fields) {
  if (!rates.law() || rates.law()->flux.empty()) return nullptr;
  ConservationLaw law = *rates.law();
  const bool is_asked_for = law.shock_capturing == ShockCapturing::Always;
  if (law.shock_capturing == ShockCapturing::Never || (!is_asked_for && !has_nonlinear_flux(law)))
    return nullptr;
  const std::vector<WaveSystem> waves = WaveSystem::all_of(
      {.fields = law.fields, .flux = law.flux, .boundaries = law.boundaries}, shapes, complex_fields);
  // A speed of 0 only asks for the central flux.
  if (!law.wave_speed || constant_value(*law.wave_speed) == 0.0) law.wave_speed = estimated_speed(waves);
  if (!law.wave_speed && is_asked_for)
    throw InputError(nearest_place(law.flux.begin()->second),
                     "shock capturing needs a wave speed, and none follows from this flux",
                     "give wave_speed");
  if (!law.wave_speed) return nullptr;
  if (law.quadrature == 0) law.quadrature = Domain::kAutomaticQuadrature;
  auto capturer = std::make_unique<ShockCapturer>(std::move(law), waves, dimension);
  return capturer->sensor() || !capturer->positivity().empty() ? std::move(capturer) : nullptr;
}

ShockCapturer::ShockCapturer(ConservationLaw law, const std::vector<WaveSystem>& waves, int dimension)
    : law_(std::move(law)), positivity_(law_) {
  if (!has_artificial_viscosity(law_)) sensor_.emplace(law_, positivity_, waves, dimension);
}

Operator ShockCapturer::rates() const {
  ConservationLaw law = law_;
  // A typed two-point flux then leaves the faces to Rusanov's, as a model's does.
  if (!positivity_.empty()) law.model.owns_two_point_flux = true;
  const auto& first_order = positivity_.first_order();
  if (!sensor_ && !first_order) return Operator(rates_of(law));
  const auto if_first_order = [&](double value, const Expr& otherwise) {
    return first_order ? where(first_order->elements, value, otherwise) : otherwise;
  };

  // Models are, and so are typed gases and waters.
  const bool is_convex = law.model.wave_speed || positivity_.bounds_speeds();
  const Expr own = sensor_ ? sensor_->troubled() : 0;
  const Expr troubled = max(own, kShareOfNeighbours * element_maximum(exterior(own, {{"default", {}}})));
  Expr strength = law.model.wave_speed ? kStrengthOfModels * troubled : troubled;
  // Only what the equation's own diffusion lacks is added.
  if (const auto diffusivity = common_diffusivity(law, positivity_))
    strength = max(strength - viscous_share(law, *diffusivity), 0);
  yield_to_rusanov(law, if_first_order(1, own));
  if (!is_convex && is_formula_of_fields(law, *law.wave_speed)) heed_waves_between(law);
  NamedExprs rates = rates_of(law, if_first_order(1, strength));
  if (first_order)
    rates = first_order->rates(rates);
  else if (!positivity_.empty() && !law.viscous_flux.empty())
    curb_viscous_fluxes(law, positivity_, rates);
  for (std::size_t i = 0; i < rates.size(); ++i) {
    if (!law.flux.contains(rates[i].first)) continue;
    Expr& rate = rates[i].second;
    const Expr viscous = rate + spectral_viscosity(law, law.fields[i], if_first_order(0, strength));
    rate = may_use_lines(law) ? where(has_lines(), rate, viscous) : viscous;
  }
  return Operator(std::move(rates));
}

Operator ShockCapturer::at_full_order(const Operator& rates) const {
  const auto& first_order = positivity_.first_order();
  if (!first_order) return rates;
  NamedExprs kept = rates.results();
  for (auto& [name, rate] : kept) rate = where(first_order->elements, 0, rate);
  return Operator(std::move(kept));
}

Operator ShockCapturer::unbounded_rates() const {
  ConservationLaw rest = law_;
  rest.flux.clear();
  rest.two_point_flux.clear();
  rest.model = {};
  if (rest.diffusivity) rest.viscous_flux.clear();
  return Operator(rates_of(rest));
}

}  // namespace opflow
