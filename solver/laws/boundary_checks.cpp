// A boundary that copies the interior values gives no data. Where the equation needs some, the scheme makes
// them up, by extrapolating the polynomial of the element at the boundary. That is harmless while the
// polynomial is flat, as in a shock tube whose waves have not reached its ends, so these checks look at the
// state.
#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/solver/laws/state_checks.hpp>

namespace opflow {
namespace {

using Measured = std::vector<std::vector<double>>;

// The share of a field's range that may be made up. In a system, waves that leave add a little to it.
constexpr double kScalarTolerance = 0.01, kSystemTolerance = 0.05;
/// The share of the largest viscous flux that may cross a boundary without a condition.
constexpr double kLeakTolerance = 0.01;
/// Or this many times the jumps in that flux nearby, which show the error of the discretization.
constexpr double kLeakPerJump = 2;
/// A variation below this share of a field's size may be rounding.
constexpr double kLeastVariation = 1e-4;

/// An element's extent from one of its faces, within a factor of the dimension.
Expr depth() { return element_volume() / face_area(); }

/// Whether a state is the field's mirror image, -q or q - 2 (q · n) n, as at a wall.
bool is_mirror(const Expr& state, const std::string& field) {
  const Expr plain = rewrite_bottom_up({&state, 1}, [](const Expr& e) { return without_annotations(e); })[0];
  const Expr q = input(field), n = normal();
  return plain == -q || plain == q - 2 * dot(q, n) * n;
}

/// Which of a system's waves a condition copies from inside, as far as its form tells.
enum class Copies : std::uint8_t { None, Perhaps, All };

Copies copies(const ConservationLaw& law, const Expr& condition, const WaveSystem& system) {
  const std::string& boundary = condition.attribute().name();
  if (const auto remedy = law.model.remedies.find(boundary);
      remedy != law.model.remedies.end() && remedy->second.empty())
    return Copies::None;

  if (is_transmissive(condition)) return Copies::All;

  std::vector<Expr> data;
  FieldNames bare = system.fields();
  for (const Expr& state : condition.operands()) {
    const std::string& field = state.attribute().name();
    if (!system.fields().contains(field) || !gives_state(condition, field)) continue;
    if (is_mirror(state.operand(0), field)) return Copies::None;
    data.push_back(state.operand(0));
    bare.erase(field);
  }
  for (const std::string& field : system.fields()) {
    if (!gives_flux(law.boundary_flux, condition, field)) continue;
    data.push_back(law.boundary_flux.at(boundary).at(field));
    bare.erase(field);
  }
  if (data.empty()) return Copies::All;

  const auto is_local = [&](const Expr& e) { return is_pointwise_in(e, system.fields()); };
  const NodeTest is_of_system = is_input_among({system.fields().begin(), system.fields().end()});
  const auto reads_system = [&](const Expr& e) { return contains(e, is_of_system); };
  const bool may_copy = !bare.empty() || std::ranges::any_of(data, reads_system);
  return may_copy && std::ranges::all_of(data, is_local) ? Copies::Perhaps : Copies::None;
}

/// The faces of the condition on which transport prevails. Diffusion that an element resolves carries data
/// upstream, and needs only its own condition.
Expr open_faces(const ConservationLaw& law, const Expr& condition, const WaveSystem& system) {
  Expr faces = covered(law, condition.attribute().name());
  const auto diffuses = [&](const std::string& field) { return law.viscous_flux.contains(field); };
  if (std::ranges::none_of(system.fields(), diffuses)) return faces;
  return faces && system.most_radius() * depth() > pow(order() + 1, 2) * abs(interior(*diffusivity(law)));
}

InputError against_flow(const ConservationLaw& law, const Expr& condition, const WaveSystem& system) {
  const std::string& boundary = condition.attribute().name();
  const std::string fields = quoted_list({system.fields().begin(), system.fields().end()});
  const auto remedy = law.model.remedies.find(boundary);
  return InputError(
      condition.place(),
      fmt::format(
          "{} through the boundary '{}', but its condition copies {} from inside, so the values of {} "
          "that come in are undetermined",
          system.size() == 1 ? "the flow enters" : "waves enter", boundary,
          system.size() == 1 ? "it" : "one or more of them", fields),
      remedy != law.model.remedies.end()
          ? remedy->second
          : fmt::format(
                "give the boundary an exterior state for {} that does not follow the interior one: an "
                "inflow, which lets waves out as well",
                fields));
}

/// The waves in `change` that enter without data, each times its speed.
Expr undetermined(const ConservationLaw& law, const Expr& condition, const WaveSystem& system,
                  const Expr& change) {
  return copies(law, condition, system) == Copies::All ? system.entering(change) : system.copied(law, change);
}

/// For each entry, the variation that an error in it is measured by. A wave in one entry is as large as what
/// it drives in the others, so an entry that is all zeros has a scale too.
std::vector<double> scales_of(const std::vector<double>& lowest, const std::vector<double>& highest,
                              const std::vector<double>& coupling) {
  const std::size_t size = lowest.size();
  std::vector<double> scales(size);
  for (std::size_t j = 0; j < size; ++j) {
    const double range = highest[j] - lowest[j] + kLeastVariation * std::max(highest[j], -lowest[j]);
    for (std::size_t i = 0; i < size; ++i)
      scales[i] = std::max(scales[i], i == j ? range : coupling[i * size + j] * range);
  }
  return scales;
}

/// Made-up data show twice: the entering waves have changed, and they have a slope that accounts for it.
StateCheck inflow_check(const ConservationLaw& law, const Expr& condition, const WaveSystem& system) {
  const Expr open = open_faces(law, condition, system), elapsed = input(kElapsedTime);
  const Expr now = system.values(), earlier = system.values_in(input(kEarlierState));
  const Expr fastest = maximum(system.most_radius());
  const Expr mean_gradient = element_integral(outer(interior(now), normal())) / element_volume();
  const Expr change = undetermined(law, condition, system, interior(now - earlier)) / fastest;
  const Expr by_slope = system.entering(dot(mean_gradient, normal())) * elapsed;

  const Expr made_up = min(abs(change), abs(by_slope));
  // A brief backflow only brings back what the element still holds.
  const Expr counted = where(open && -system.slowest() * elapsed > depth(), made_up, 0);

  return {{maximum(counted), maximum(where(open, -system.slowest(), 0)), minimum(min(now, earlier)),
           maximum(max(now, earlier)), maximum(abs(system.jacobian())) / fastest},
          [fault = against_flow(law, condition, system),
           tolerance = system.size() == 1 ? kScalarTolerance : kSystemTolerance](const Measured& measured) {
            const std::vector<double> scales = scales_of(measured[2], measured[3], measured[4]);
            double share = 0;
            for (std::size_t i = 0; i < scales.size(); ++i)
              if (scales[i] > 0) share = std::max(share, measured[0][i] / scales[i]);
            log_debug(fmt::format("an open boundary has made up {:.2g} of a field's range", share));
            return Finding{share > tolerance ? std::optional(fault) : std::nullopt,
                           /*needs_earlier=*/measured[1][0] > 0};
          }};
}

/// In a steady state, all that enters without data is undetermined.
StateCheck steady_inflow_check(const ConservationLaw& law, const Expr& condition, const WaveSystem& system) {
  const Expr any_change = 0 * interior(system.values()) + 1;
  const Expr inflow = min(-system.flow(), length(undetermined(law, condition, system, any_change)));
  return {{maximum(where(open_faces(law, condition, system), inflow, 0)), maximum(system.most_radius())},
          [fault = against_flow(law, condition, system)](const Measured& measured) {
            return Finding{measured[0][0] > kTangentialFlow * measured[1][0] ? std::optional(fault)
                                                                             : std::nullopt};
          }};
}

/// Viscous terms do without a condition only where the flow leaves.
StateCheck leak_check(const ConservationLaw& law, const Expr& condition, const std::string& field,
                      const WaveSystem* system, Regime regime) {
  const std::string& boundary = condition.attribute().name();
  Expr closed = covered(law, boundary);
  if (system && !gives_flux(law.boundary_flux, condition, field))
    closed = closed &&
             element_maximum(where(closed, system->flow() - kTangentialFlow * system->most_radius(), 0)) <= 0;
  if (const auto insulated = insulated_faces(law, input(field))) closed = closed && !*insulated;
  const Expr flux = interior(law.viscous_flux.at(field));
  Expr rounding = kLeastVariation * abs(interior(*diffusivity(law) * length(input(field)))) / depth();
  if (law.flux.contains(field))
    rounding += kLeastVariation * kLeastVariation * length(interior(law.flux.at(field)));

  const InputError fault(
      condition.place(),
      fmt::format(
          "the viscous flux of '{}' crosses the boundary '{}', which gives it neither a value nor a flux, "
          "and where no flow leaves",
          field, boundary),
      fmt::format("give the boundary a state for '{0}', or viscous_flux.{0} = 0 to insulate it", field));
  const Expr error = kLeakPerJump * element_maximum(length(jump(law.viscous_flux.at(field), law.boundaries)));
  // One sighting may be a brief backflow.
  return {{maximum(where(closed, length(dot(flux, normal())), 0)),
           maximum(max(kLeakTolerance * length(flux), rounding)), maximum(where(closed, error, 0))},
          [fault, regime, allowed = 0.0, has_leaked = false](const Measured& measured) mutable {
            allowed = std::max(allowed, measured[1][0]);
            const bool leaks = measured[0][0] > std::max(allowed, measured[2][0]);
            const bool lasts = std::exchange(has_leaked, leaks) || regime == Regime::Steady;
            return Finding{leaks && lasts ? std::optional(fault) : std::nullopt};
          }};
}

}  // namespace

std::vector<StateCheck> boundary_checks(const ConservationLaw& law, const std::vector<WaveSystem>& systems,
                                        Regime regime) {
  std::vector<StateCheck> checks;
  for (const Expr& condition : law.boundaries.expr().operands()) {
    // What enters there keeps its initial value, but a steady state has none.
    if (is_transmissive(condition) && regime == Regime::Transient) continue;
    for (const WaveSystem& system : systems)
      if (copies(law, condition, system) != Copies::None)
        checks.push_back(
            (regime == Regime::Steady ? steady_inflow_check : inflow_check)(law, condition, system));
    for (const auto& [field, flux] : law.viscous_flux) {
      if (!leaves_viscous_terms_open(law, condition, field)) continue;
      const auto system = std::ranges::find_if(
          systems, [&name = field](const WaveSystem& other) { return other.fields().contains(name); });
      // Where the flow cannot be told, the boundary may well be an outflow.
      if (system != systems.end())
        checks.push_back(leak_check(law, condition, field, &*system, regime));
      else if (!law.flux.contains(field) &&
               !(law.rhs.contains(field) && contains(law.rhs.at(field), Op::Lift)))
        checks.push_back(leak_check(law, condition, field, nullptr, regime));
    }
  }
  return checks;
}

}  // namespace opflow
