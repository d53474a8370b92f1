#include <opflow/solver/two_point_trials.hpp>

#include <algorithm>
#include <random>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/formula.hpp>
#include <opflow/core/expr/pairs.hpp>
#include <opflow/solver/laws/derivatives.hpp>
#include <opflow/solver/trial_pairs.hpp>

namespace opflow {
namespace {

using Side = TrialPairs::Side;

/// Relative. It lets a constant be typed with seven digits.
constexpr double kFluxTolerance = 1e-6;
/// Far above rounding, so that what it changes in a result bounds what cancellation has lost of that.
constexpr double kJitter = 1e-10;
/// A single trial may sit on a formula's threshold.
constexpr int kLeastFailures = 3;

/// The flux as the scheme takes it: a formula of a node, its partner and their normal.
Expr between_nodes(const Expr& flux) { return flux_differences(flux).operand(0); }

/// The parts of such a formula that belong to one node.
void add_one_sided(const Expr& formula, std::vector<Expr>& parts) {
  rewrite_arguments(formula, [&](const Expr& e) {
    const Expr& part = e.op() == Op::Partner ? e.operand(0) : e;
    if (e.op() != Op::PairNormal && e.op() != Op::Literal && std::ranges::count(parts, part) == 0)
      parts.push_back(part);
    return e;
  });
}

/// `e` with a small error in each sum.
Expr jittered(const Expr& e) {
  std::minstd_rand random;
  return rewrite_bottom_up({&e, 1}, [&](const Expr& node) {
    if (!applies(node, Function::Add) && !applies(node, Function::Subtract)) return node;
    const double error = kJitter * (1 + static_cast<double>(random()) / std::minstd_rand::max());
    return node + error * node.operand(0);
  })[0];
}

/// Whether two values that should be equal differ by more than rounding. A NaN tells nothing.
Expr differ(const Expr& a, const Expr& b) {
  const Expr rounding = length(jittered(a) - a) + length(jittered(b) - b);
  return length(a - b) > kFluxTolerance * (length(a) + length(b)) + rounding;
}

struct Requirement {
  /// In each trial.
  Expr is_broken;
  InputError fault;
};

std::vector<Requirement> requirements_of(const ConservationLaw& law, const std::string& name,
                                         TrialPairs& pairs) {
  const Expr &typed = law.two_point_flux.at(name), &flux = law.flux.at(name);
  const auto at = [&, formula = between_nodes(typed)](Side own, Side partner, const Expr& n) {
    const Expr bare =
        rewrite_bottom_up({&formula, 1}, [](const Expr& e) { return without_annotations(e); })[0];
    return rewrite_arguments(bare, [&](const Expr& e) {
      if (e.op() == Op::PairNormal) return n;
      return e.op() == Op::Partner ? pairs.at(e.operand(0), partner) : pairs.at(e, own);
    });
  };
  const auto fault = [&](std::string_view what, std::string_view fix) {
    return InputError(nearest_place(typed), fmt::format("the two-point flux of '{}' {}", name, what), fix);
  };
  const Expr n = pairs.any_vector(), other = pairs.any_vector();
  const Expr usual = at(Side::Left, Side::Right, n), of_equals = at(Side::Left, Side::Left, n);

  std::vector<Requirement> all{
      {differ(usual, at(Side::Right, Side::Left, n)),
       fault("is not symmetric: it changes if the two sides change places",
             "write it with means, such as avg() and log_mean(), also of coefficients; upwinding and other "
             "dissipation go in numerical_flux, or come with wave_speed")},
      {differ(at(Side::Left, Side::Right, n + other), usual + at(Side::Left, Side::Right, other)),
       fault("is not linear in n",
             "give each term n as a factor exactly once, also in one dimension; between nodes n is not of "
             "unit length")},
      {isfinite(length(usual)) && !isfinite(length(of_equals)),
       fault("has no value if the two sides are equal",
             "look for a division by a jump; log_mean(a) is jump(a) / jump(log(a)), and holds there too")}};
  if (flux != consistent_flux(typed))
    all.push_back({differ(of_equals, dot(pairs.at(flux, Side::Left), n)),
                   fault("is not consistent with its flux: with equal sides it is not dot(flux, n)",
                         fmt::format("correct it, or the flux at {}", to_string(nearest_place(flux))))});
  return all;
}

}  // namespace

void try_two_point_fluxes(const ConservationLaw& law, const State& state, const Fields& arguments) {
  std::vector<std::string> names;
  std::vector<Expr> formulas;
  for (const auto& [name, flux] : law.two_point_flux) {
    if (!has_typed_two_point_flux(law, name)) continue;
    names.push_back(name);
    add_one_sided(between_nodes(flux), formulas);
    if (law.flux.at(name) != consistent_flux(flux)) add_one_sided(law.flux.at(name), formulas);
  }
  if (names.empty()) return;

  TrialPairs pairs(law, formulas, state, arguments);
  std::vector<Requirement> requirements;
  for (const std::string& name : names)
    std::ranges::move(requirements_of(law, name, pairs), std::back_inserter(requirements));
  std::vector<Expr> counts;
  for (const Requirement& requirement : requirements)
    counts.push_back(sum(where(pairs.admissible() && requirement.is_broken, 1.0, 0.0)));
  const std::vector<double> failures = pairs.evaluate({{"failures", stack(counts)}}).at("failures").values();
  for (std::size_t i = 0; i < requirements.size(); ++i)
    if (failures[i] >= kLeastFailures) throw InputError(requirements[i].fault);
}

}  // namespace opflow
