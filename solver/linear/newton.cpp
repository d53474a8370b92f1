#include <opflow/solver/linear/newton.hpp>

#include <algorithm>
#include <cmath>

#include <opflow/core/expr/language.hpp>

namespace opflow {
namespace {

constexpr const char* kAnchor = "(anchor)";
constexpr const char* kChange = "(change)";
constexpr const char* kDirection = "(direction)";
constexpr const char* kDamping = "(damping)";
constexpr const char* kMass = "(mass)";
constexpr const char* kStep = "(step)";

LinearSystem tangent_system(const Packing& packing, const Newton::Rates& jacobian,
                            const Newton::Equation& sample, KrylovKit::Kind kind) {
  const auto linear = [jacobian](const Expr& v) { return input(kMass) * v - input(kStep) * jacobian(v); };
  return {packing, linear, linear, Newton::linearisation(sample, sample.anchor),
          kind == KrylovKit::Kind::General ? Routine::Runs::Seldom : Routine::Runs::Often};
}

Routine nonlinear_residual(const LinearSystem& system, const Newton::Rates& rates) {
  const Expr change = input(kChange) + input(kDamping) * input(kDirection);
  const Expr point = stored(input(kAnchor) + change, "point");
  const Expr residual = stored(input(kStep) * rates(point) - input(kMass) * change, "residual");
  return system.routine({{"change", change},
                         {"point", point},
                         {"residual", residual},
                         {"peaks", maximum(abs(point))},
                         {"squares", sum(residual * residual)}},
                        {kAnchor, kChange, kDirection}, {{kDamping, 0.0}});
}

PerEntry largest_in_fields(const Packing& packing, PerEntry peaks) {
  auto first = peaks.begin();
  for (const auto& [name, shape] : packing.fields())
    first = std::fill_n(first, shape.size(), double{*std::max_element(first, first + shape.size())});
  return peaks;
}

}  // namespace

PerEntry sizes_of_fields(const Packing& packing, PerEntry peaks) {
  peaks = largest_in_fields(packing, std::move(peaks));
  std::ranges::replace(peaks, 0.0, 1.0);
  return peaks;
}

bool Newton::Iterate::is_finite() const {
  return std::ranges::all_of(squares, [](double square) { return std::isfinite(square); });
}

double scaled_norm(const PerEntry& squares, const PerEntry& sizes) {
  double sum = 0;
  for (std::size_t i = 0; i < sizes.size(); ++i) sum += squares[i] / sizes[i] / sizes[i];
  return std::sqrt(sum);
}

Newton::Newton(const Packing& packing, const Rates& jacobian, const Rates& rates, const Equation& sample,
               const SolverOptions& settings, KrylovKit::Kind kind)
    : kit_(tangent_system(packing, jacobian, sample, kind), settings, kind),
      evaluate_(nonlinear_residual(kit_.space(), rates)),
      measure_(kit_.space().routine(
          {{"squares", sum(input(kChange) * input(kChange))}, {"peaks", maximum(abs(input(kChange)))}},
          {kChange})) {}

Fields Newton::linearisation(const Equation& equation, const Field& point) {
  return merged(equation.given, {{LinearSystem::kPoint, point},
                                 {LinearSystem::kFrozenPoint, point},
                                 {kMass, equation.mass},
                                 {kStep, equation.step}});
}

Newton::Iterate Newton::at(const Equation& equation, const Field& change, const Field& correction,
                           double damping) const {
  const Future found = evaluate_(
      merged(linearisation(equation, equation.anchor),
             {{kAnchor, equation.anchor}, {kChange, change}, {kDirection, correction}, {kDamping, damping}}));
  return {found["change"], found["point"], found["residual"], found["peaks"].values(),
          found["squares"].values()};
}

std::pair<PerEntry, PerEntry> Newton::measure(const Field& vector) const {
  const Future found = measure_({{kChange, vector}});
  return {found["squares"].values(), found["peaks"].values()};
}

PerEntry Newton::sizes_for(const PerEntry& peaks) {
  PerEntry sizes = largest_in_fields(kit_.space().packing, peaks);
  // A field that should vanish is only what rounding leaves of the others.
  if (are_disparate(sizes))
    std::ranges::transform(sizes, induced_sizes(kit_.survey().couplings(), sizes), sizes.begin(),
                           [](double own, double induced) { return std::max(own, induced); });
  return sizes_of_fields(kit_.space().packing, std::move(sizes));
}

/// Deuflhard's natural measure. The plain residual would heed only the smallest elements.
double Newton::error_of(const Iterate& iterate, const PerEntry& sizes) const {
  if (!iterate.is_finite()) return HUGE_VAL;
  return scaled_norm(
      kit_.is_preconditioned() ? measure(kit_.preconditioning()(iterate.residual)).first : iterate.squares,
      sizes);
}

Newton::Step Newton::step(const Equation& equation, const Iterate& start, const Limits& limits,
                          const std::string& place, SolveReport& report) {
  std::optional<Refined> solved;
  try {
    solved =
        refine(kit_, start.residual, {}, linearisation(equation, start.point), place, limits.persistence);
  } catch (const NoConvergence& failure) {
    report = continued(std::move(report), failure.report);
    throw;
  }
  report = continued(std::move(report), std::move(solved->report));
  const PerEntry lengths = measure(solved->solution).second;
  PerEntry peaks = start.peaks;
  std::ranges::transform(peaks, lengths, peaks.begin(), [](double a, double b) { return std::max(a, b); });
  const PerEntry sizes = sizes_for(peaks);
  const auto relative = [&](const PerEntry& magnitudes) {
    double largest = 0;
    for (std::size_t i = 0; i < sizes.size(); ++i) largest = std::max(largest, magnitudes[i] / sizes[i]);
    return largest;
  };
  const double size = relative(lengths);

  const double before = size > limits.negligible ? error_of(start, sizes) : 0;
  for (int halvings = 0; std::ldexp(1, -halvings) >= limits.least_damping; ++halvings) {
    const double damping = std::ldexp(1, -halvings);
    Iterate end = at(equation, start.change, solved->solution, damping);
    const double contraction = before > 0 ? error_of(end, sizes) / before : 0;
    if (!end.is_finite() || !(contraction < 1 - damping / 4)) continue;
    // A plain residual shrinks while slow modes stay wrong, but in a stage it bounds their error.
    const bool is_bounded = kit_.is_stage() && !kit_.is_preconditioned() && size > limits.negligible;
    const double error =
        is_bounded ? relative(measure(end.residual).second) : size * contraction / (1 - contraction);
    return {std::move(end), damping, size, contraction, error};
  }
  throw NoConvergence(Place{place}, "no step along Newton's correction lowers the error", "");
}

}  // namespace opflow
