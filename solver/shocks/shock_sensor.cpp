#include <opflow/solver/shocks/shock_sensor.hpp>

#include <algorithm>
#include <cmath>

#include <opflow/solver/routine.hpp>

namespace opflow {
namespace {

constexpr double kLeastSquare = 1e-30;
/// Ripples are measured against so many times the range of a quantity's values, so that a weak shock stands
/// out. That unit stays between a share of the quantity's scale and the whole.
constexpr double kRangesInUnit = 1.6, kLeastUnit = 0.2;
/// That share where nothing is compressed. It spares turbulence at a low Mach number, however coarse.
constexpr double kLeastUnitOfEddies = 0.5;
/// Where the speeds change within less than the scale, as they do in a field with an offset, those shares are
/// of that change. It counts as at least this share of the scale, which is beyond rounding.
constexpr double kLeastNonlinearScale = 1e-4;
/// The scale of a density or a depth is at most so many times its largest value nearby.
constexpr double kLocalScale = 2;
/// In those units, a state is rough beyond this jump on a face over the order, or this highest mode over the
/// squared order. A strong vortex that two elements span stays just below both.
constexpr double kRoughJump = 0.3, kRoughModes = 1.5;
/// A vortex may be as rough as a weak shock, but its waves do not converge. Where they do, ripples weigh
/// more.
constexpr double kWeightIfCompressed = 2.5;
/// The net flow of the waves through an element's faces then exceeds these shares of the wave speed, and of
/// all flow that is not a drift.
constexpr double kLeastCompression = 0.01, kCompressedShare = 0.5;
/// Times the threshold of Hennemann, Rueda-Ramírez, Hindenlang and Gassner, J. Comput. Phys. 426 (2021).
/// Theirs has to spare smooth flows by itself, and leaves ripples behind a weak shock.
constexpr double kKeenness = 0.3;

/// The size of each mode of the highest degree, and 0 for the others. From order 3 on the next degree counts
/// too, since a jump in the middle of an element lacks every other one.
Expr highest_modes(const Expr& a) {
  return where(mode_degree() >= where(order() > 2, order() - 1, order()), length(to_modes(a)), 0);
}

/// For each element, in the units of `a`.
Expr ripples_of(const Expr& a) {
  const Expr step = element_maximum(length(jump(a, {{"default", {}}})));
  return max(step * min(max(order(), 1.5), 5) / kRoughJump,
             element_maximum(highest_modes(a)) * pow(order(), 2) / kRoughModes);
}

/// The quotient, or 0 for nothing over nothing.
Expr ratio_of(const Expr& a, const Expr& b) { return a / where(b > 0, b, 1); }

/// Whether waves converge on an element, or part from it, as they do where a jump has to open.
Expr is_compressed(const ConservationLaw& law, const std::vector<WaveSystem>& waves, int dimension) {
  std::vector axes{x(), y(), z()};
  axes.resize(dimension, 0);
  const Expr offset = interior(stack(axes) - element_mean(stack(axes)));
  Expr is_so(false);
  for (const WaveSystem& system : waves) {
    const Expr& flow = system.flow();
    const Expr drift = element_integral(offset * flow) / element_volume(), net = abs(element_integral(flow));
    is_so = is_so || (net > kLeastCompression * element_integral(larger_speed(law)) &&
                      net > kCompressedShare * element_integral(abs(flow - dot(drift, normal()))));
  }
  return is_so;
}

/// The largest ripples: anywhere, and where waves converge.
Expr largest(const Expr& ripples, const Expr& is_compressed) {
  return stack({maximum(ripples), maximum(where(is_compressed, ripples, 0))});
}

/// What a survey has found of one quantity.
struct Surveyed {
  Surveyed(const Fields& survey, std::size_t i) {
    const auto found = [&](const char* name) { return survey.at(numbered(name, i)).values(); };
    const std::vector<double> scales = found("scales");
    const double scale = std::max(scales[0], scales[1]), range = scales[2];
    const double nonlinear = scales[3] < scale ? std::max(scales[3], kLeastNonlinearScale * scale) : scale;
    unit = std::max(std::min(kRangesInUnit * range, scale), kLeastUnit * nonlinear);
    const auto stand_out = [&](const std::vector<double>& ripples, double factor) {
      return !(factor * ripples[0] <= std::max(unit, kLeastUnitOfEddies * nonlinear) &&
               factor * kWeightIfCompressed * ripples[1] <= unit);
    };
    is_positive = found("lowest size")[0] >= 0;
    is_rough =
        stand_out(found("ripples"), 1) || (is_positive && survey.contains(numbered("local ripples", i)) &&
                                           stand_out(found("local ripples"), scale / kLocalScale));
  }

  double unit;
  bool is_rough, is_positive;
};

}  // namespace

ShockSensor::ShockSensor(const ConservationLaw& law, const Positivity& positivity,
                         const std::vector<WaveSystem>& waves, int dimension)
    : is_compressed_(is_compressed(law, waves, dimension)) {
  // Zero means something to a gas and to water, so their fields have no offsets.
  const bool is_fluid = positivity.bounds_speeds() || positivity.first_order();
  if (const std::optional<Expr>& indicator = law.shock_indicator) {
    const auto& potential = law.model.potential;
    const bool is_level = potential && without_annotations(*indicator) == input(potential->level);
    watched_.push_back({.value = is_level ? *indicator + potential->height : *indicator,
                        .size = *indicator,
                        .is_local = true,
                        .is_density = is_fluid});
    return;
  }
  const Expr speed = abs(interior(*law.wave_speed)) + 0 * face_area();
  for (const Expr& field : law.fields) {
    if (!law.flux.contains(name_of(field))) continue;
    const Expr flux = length(law.flux.at(name_of(field)));
    const bool is_density = positivity.keeps_away_from_zero(field);
    // Next to a vacuum, a tiny ripple in a momentum is a large one in the velocity.
    const Expr carried = max(length(field), ratio_of(element_maximum(flux), element_maximum(speed)));
    watched_.push_back({.value = field,
                        .size = is_fluid && !is_density ? carried : field,
                        .least_scale = ratio_of(maximum(flux), maximum(speed)),
                        .is_local = is_fluid,
                        .is_density = is_density});
    for (const WaveSystem& system : waves)
      if (!is_fluid && system.fields().contains(name_of(field)))
        watched_.back().nonlinear_scale = system.nonlinear_scale(field);
  }
}

NamedExprs ShockSensor::survey() const {
  NamedExprs results;
  for (std::size_t i = 0; i < watched_.size(); ++i) {
    const Watched& watched = watched_[i];
    const Expr ripples = ripples_of(watched.value), size = length(watched.size);
    const auto range_of = [](const Expr& part) { return length(maximum(part) - minimum(part)); };
    const Expr range = max(range_of(real(watched.value)), range_of(imag(watched.value)));
    results.emplace_back(numbered("scales", i),
                         stack({maximum(size), watched.least_scale, range, watched.nonlinear_scale}));
    results.emplace_back(numbered("ripples", i), largest(ripples, is_compressed_));
    results.emplace_back(numbered("lowest size", i), minimum(real(watched.size)));
    if (!watched.is_density) continue;
    const Expr nearby = max(element_maximum(size), element_maximum(exterior(size, {{"default", {}}})));
    results.emplace_back(numbered("local ripples", i), largest(ratio_of(ripples, nearby), is_compressed_));
  }
  return results;
}

bool ShockSensor::is_rough(const Fields& survey) const {
  for (std::size_t i = 0; i < watched_.size(); ++i)
    if (Surveyed(survey, i).is_rough) return true;
  return false;
}

Fields ShockSensor::scales_from(const Fields& survey) const {
  Fields scales;
  for (std::size_t i = 0; i < watched_.size(); ++i) {
    const Surveyed found(survey, i);
    // With nothing to go by yet, each element is its own measure.
    const bool is_known = found.unit > 0, is_local = !is_known || (watched_[i].is_local && found.is_positive);
    scales.emplace(numbered("shock unit", i), is_known ? found.unit : 1);
    scales.emplace(numbered("least shock energy", i), is_local ? kLeastSquare : 1);
  }
  return scales;
}

std::vector<std::string> ShockSensor::scale_names() const {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < watched_.size(); ++i)
    names.insert(names.end(), {numbered("shock unit", i), numbered("least shock energy", i)});
  return names;
}

Expr ShockSensor::troubled() const {
  Expr roughness = 0;
  for (std::size_t i = 0; i < watched_.size(); ++i) {
    const Expr unit = input(numbered("shock unit", i)), least = input(numbered("least shock energy", i));
    const auto energy = [](const Expr& modes) { return element_sum(modes * modes); };
    const Expr whole = energy(length(to_modes(watched_[i].size / unit)));
    roughness = max(roughness, energy(highest_modes(watched_[i].value / unit)) / min(max(whole, least), 1));
  }
  const Expr threshold = kKeenness * 0.5 * pow(10, -1.8 * pow(order() + 1, 0.25));
  const Expr curve = 1 / (1 + exp(9.21 * (1 - roughness / threshold)));
  return annotate(where(curve < 1e-3, 0, where(curve < 1 - 1e-3, curve, 1)),
                  Type(Domain::element(), Shape{}));
}

}  // namespace opflow
