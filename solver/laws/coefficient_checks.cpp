#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/solver/laws/extra_fields.hpp>
#include <opflow/solver/laws/material_terms.hpp>
#include <opflow/solver/laws/plain_values.hpp>
#include <opflow/solver/laws/sponge_targets.hpp>
#include <opflow/solver/laws/state_checks.hpp>

namespace opflow {
namespace {

/// Relative. A formula that touches its bound may round to the other side.
constexpr double kBoundMargin = 1e-6;
/// This lets 1 stand for the speed of the velocity [1, 1, 1], which does no harm.
constexpr double kLeastSpeedShare = 0.55;
/// Slower waves than this share of the fastest may be rounding.
constexpr double kNegligibleSpeed = 0.1;
/// A share of a material's range. Data from an earlier solution jump a little on every face.
constexpr double kNegligibleStep = 0.01;

StateCheck bound_check(const ModelTraits::Bound& bound) {
  return {{minimum(real(bound.value)), maximum(abs(bound.value))}, [bound](const auto& measured) -> Finding {
            const double least = std::ranges::min(measured[0]);
            if (!(least < bound.least - kBoundMargin * std::ranges::max(measured[1]))) return {};
            return {out_of_bound(bound, least)};
          }};
}

StateCheck symmetry_check(const Expr& field) {
  return {{maximum(length(field - transpose(field))), maximum(length(field))},
          [field](const auto& measured) -> Finding {
            if (!(measured[0][0] > kBoundMargin * measured[1][0])) return {};
            return {InputError(nearest_place(field),
                               fmt::format("the field '{}' is not symmetric", name_of(field)),
                               "give its entries [i, j] and [j, i] the same value")};
          }};
}

StateCheck step_check(const ConservationLaw& law, const Expr& derivative) {
  const Expr material = 1.0 * derivative.operand(0);
  return {
      {maximum(length(jump(material, law.boundaries))), minimum(length(material)), maximum(length(material))},
      [derivative](const auto& measured) -> Finding {
        const double step = measured[0][0], least = measured[1][0], most = measured[2][0];
        if (!(step > kNegligibleStep * (most - least) + kBoundMargin * most)) return {};
        return {InputError(
            nearest_place(derivative),
            fmt::format("'{}' jumps by {:.3g} on a face, where this term of its derivative has no value",
                        abbreviate(derivative.operand(0)), step),
            "spread the step over a few elements, as with tanh, or write the term without this derivative")};
      }};
}

StateCheck speed_check(const Expr& given, const WaveSystem& system) {
  const Expr speed = system.least_radius();
  const Expr missed = where(abs(interior(given)) < kLeastSpeedShare * speed, speed, 0);
  return {{maximum(missed), maximum(speed)},
          [given, field = *system.fields().begin()](const auto& measured) -> Finding {
            if (!(measured[0][0] > kNegligibleSpeed * measured[1][0])) return {};
            return {InputError(
                nearest_place(given),
                fmt::format(
                    "the flux of '{}' has waves as fast as {:.3g}, where the wave speed is far below that",
                    field, measured[0][0]),
                "give wave_speed the largest magnitude of an eigenvalue of the normal flux's Jacobian")};
          }};
}

StateCheck sponge_check(const std::vector<ModelTraits::Sponge>& all, const ModelTraits::Sponge& sponge) {
  Expr clearance = sponge.distance - sponge.width;
  for (const ModelTraits::Sponge& other : all) clearance = min(clearance, other.distance - other.width);
  return {{minimum(sponge.width + 0 * sponge.distance), maximum(clearance), maximum(sponge.distance)},
          [sponge](const auto& measured) -> Finding {
            const double width = measured[0][0], farthest = measured[2][0];
            if (!(width > 0)) return {width_not_positive(sponge.width, width)};
            if (measured[1][0] > kBoundMargin * farthest) return {};
            return {InputError(
                nearest_place(sponge.width),
                fmt::format("sponges cover the whole mesh: that of '{}' is {:g} wide, and no node is further "
                            "than {:g} from there",
                            sponge.boundary, width, farthest),
                "a width is a length in the mesh's units; leave the flow of interest outside the layers")};
          }};
}

}  // namespace

InputError out_of_bound(const ModelTraits::Bound& bound, double least) {
  return {nearest_place(bound.value), fmt::format("'{}' goes down to {:g}", bound.name, least),
          fmt::format("give a value that is nowhere below {:g}", bound.least)};
}

std::vector<StateCheck> coefficient_checks(const ConservationLaw& law,
                                           const std::vector<WaveSystem>& systems) {
  std::vector<StateCheck> checks;
  std::vector<ModelTraits::Bound> bounds = law.model.bounds;
  if (law.penalty && !constant_value(*law.penalty)) bounds.push_back({"penalty", interior(*law.penalty), 0});
  // A function of the fields may pass its bound for a while, as a diffusivity of u does ahead of a front.
  for (const ModelTraits::Bound& bound : bounds)
    if (!constant_value(bound.value) && fields_in(law, bound.value).empty())
      checks.push_back(bound_check(bound));
  for (const Expr& field : law.fields)
    if (std::ranges::count(law.model.symmetric, name_of(field)) > 0) checks.push_back(symmetry_check(field));
  for (const Expr& derivative : derivatives_without_steps(law)) checks.push_back(step_check(law, derivative));
  for (const ModelTraits::Sponge& sponge : law.model.sponges)
    checks.push_back(sponge_check(law.model.sponges, sponge));

  // A speed of 0 asks for the central flux.
  if (!law.wave_speed || constant_value(*law.wave_speed) == 0.0) return checks;
  const auto takes_rusanov = [&](const std::string& name) {
    return law.flux.contains(name) &&
           (!law.numerical_flux.contains(name) || law.model.face_flux.contains(name));
  };
  // A model's speed is right for its own fields.
  const auto is_in_doubt = [&](const std::string& name) {
    return takes_rusanov(name) && (law.wave_speed != law.model.wave_speed || is_extra(law, name));
  };
  for (const WaveSystem& system : systems)
    if (std::ranges::any_of(system.fields(), is_in_doubt))
      checks.push_back(speed_check(*law.wave_speed, system));
  return checks;
}

}  // namespace opflow
