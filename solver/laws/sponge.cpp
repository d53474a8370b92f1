// A sponge damps all fields at one rate. That leaves the equation's characteristics alone, so a wave that
// meets it head-on decays without a reflection. To relax only what a condition gives, such as an outflow's
// pressure, would reflect sound and let vortices pass, so such a layer relaxes towards a running mean.
#include <opflow/solver/laws/sponge.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/pairs.hpp>
#include <opflow/solver/laws/derivatives.hpp>
#include <opflow/solver/laws/sponge_targets.hpp>
#include <opflow/solver/laws/stray_derivatives.hpp>

namespace opflow {
namespace {

// Both are rates, in wave speeds per width.
/// At the boundary. A wave that crosses the layer and comes back keeps exp(-2/3 of this), or about a
/// thousandth.
constexpr double kSpongeStrength = 10;
/// At which a running mean follows its field. Slower changes than this pass the layer, and are only delayed.
constexpr double kMeanRate = 0.25;

/// Only the conditions' names decide which faces take "default".
Expr distance_from_condition(const ConservationLaw& law, const std::string& boundary) {
  std::vector<Boundaries::Condition> names;
  for (const Expr& condition : law.boundaries.expr().operands())
    names.emplace_back(condition.attribute().name(), NamedExprs{}, condition.place());
  return {Op::Distance, {Boundaries(names).expr()}, boundary, current_place()};
}

/// The field that follows `field` at that rate. Only the first call adds it to the law.
Expr running_mean(ConservationLaw& law, const Expr& field, const Expr& rate) {
  const std::string name = name_of(field), own_name = name + "_sponge";
  Expr mean = substitute({{"", field}}, {{name, input(own_name)}})[0].second;
  if (!law.model.running_means.emplace(name, own_name).second) return mean;
  if (std::ranges::count(law.fields, own_name, name_of) > 0)
    throw InputError(current_place(),
                     fmt::format("the sponge needs the name '{}' for a field of its own", own_name),
                     "rename the field that has it");
  law.fields.push_back(mean);
  law.rhs.emplace(own_name, rate * (field - mean));
  return mean;
}

}  // namespace

void add_sponges(ConservationLaw& law, const ConservationLaw::Table& widths) {
  const ConservationLaw bare = law;
  std::optional<Expr> widest;
  for (const auto& [boundary, width] : widths) {
    check_sponge(bare, boundary, width);
    if (!given_target(bare, boundary)) widest = widest ? max(*widest, width) : width;
  }
  for (const auto& [boundary, width] : widths) {
    const PlaceScope scope(nearest_place(width));
    const Expr speed = largest_along_axes(abs(*bare.wave_speed)),
               away = distance_from_condition(bare, boundary);
    const Expr depth = max(1 - away / width, 0), rate = kSpongeStrength / width * speed * depth * depth;
    const std::optional<ConservationLaw::Table> given = given_target(bare, boundary);
    for (const Expr& field : damped_fields(bare, boundary)) {
      const Expr target =
          given ? given->at(name_of(field)) : running_mean(law, field, kMeanRate / *widest * speed);
      add_term(law.rhs, name_of(field), rate * (target - field));
    }
    law.model.sponges.push_back({boundary, width, away});
  }
}

NamedExprs with_running_means(const ConservationLaw& law, NamedExprs initial) {
  const ConservationLaw::Table given(initial.begin(), initial.end());
  for (const Expr& mean : law.fields)  // In the law's order.
    for (const auto& [name, mean_name] : law.model.running_means)
      if (mean_name == name_of(mean) && given.contains(name) && !given.contains(mean_name))
        initial.emplace_back(mean_name, given.at(name));
  return initial;
}

}  // namespace opflow
