#include <opflow/solver/gradient/step_bound.hpp>

#include <algorithm>
#include <cmath>

#include <opflow/solver/stepping/time_signals.hpp>

namespace opflow {
namespace {

constexpr double kStableShare = 0.9;
constexpr double kLeastSteps = 64;
/// In a step, a mode turns by at most so many radians, or grows by so many e-foldings.
constexpr double kLargestTurn = 0.15;
/// Times the step that follows a signal closely. A sine then turns by 0.3 radians in a step.
constexpr double kSlack = 2;
/// TimeSignals::resolved() looks no further down than this.
constexpr double kSearchedRange = 256;
/// Stands for an amplitude of zero, which would hide its signal.
constexpr double kFaint = 1e-30;

}  // namespace

StepSize stable_for_changes(StepSize size) {
  if (auto* adaptive = std::get_if<AdaptiveStep>(&size); adaptive && !adaptive->limit)
    adaptive->limit = AutomaticStep{.cfl = kStableShare};
  return size;
}

Timeline::Bound bound_for_changes(const NamedExprs& terms, std::complex<double> rate, const Until& until,
                                  const State& start, Fields arguments,
                                  const std::vector<std::string>& controls) {
  for (const std::string& control : controls)
    if (Field& value = arguments.at(control); !value.type().dtype && value.value() == 0) value = kFaint;
  const auto* end = std::get_if<double>(&until);
  double longest = end ? *end / kLeastSteps : HUGE_VAL;
  if (std::abs(rate.imag()) > -rate.real()) longest = std::min(longest, kLargestTurn / std::abs(rate));
  return [signals = TimeSignals(terms, start, arguments), longest](double time, double dt) {
    dt = std::min(dt, longest);
    for (const double most : {dt / kSlack, dt / kSlack / kSearchedRange})
      if (const double resolved = signals.resolved(time, most); resolved > 0)
        return resolved == dt / kSlack ? dt : kSlack * resolved;
    return dt;
  };
}

}  // namespace opflow
