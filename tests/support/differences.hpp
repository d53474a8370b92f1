// An independent reference for tangents: central differences, with Richardson's extrapolation.
#pragma once

#include <opflow/core/expr/tangent.hpp>

#include "catch.hpp"
#include "solving.hpp"

namespace opflow::test {

/// The tangents of `results` by an input, which changes by the input "change".
inline Operator tangents_of(NamedExprs results, const std::string& by) {
  for (auto& [name, e] : results) e = tangent(e, input(by), input("change"));
  return Operator(std::move(results));
}

/// Checks `tangents` against differences of `op`, whose `arguments` include "change". Two extrapolations must
/// agree, or else a jump or a kink lies within the step, and that entry proves nothing. Few may be such.
inline void check_against_differences(const Fields& tangents, const Operator& op, const Discretization& dg,
                                      const Fields& arguments, const std::string& by) {
  // The extrapolation errs by the step's fourth power, so rounding prevails: about 1e-13 over the step.
  constexpr double kStep = 4e-5, kTolerance = 1e-6;
  const BoundOperator bound = bind(op, dg),
                      shift = bind({{by, input(by) + input("h") * input("change")}}, dg);
  const auto at = [&](double h) {
    Fields moved = arguments;
    moved.at(by) = shift({{by, arguments.at(by)}, {"change", arguments.at("change")}, {"h", h}}).at(by);
    return bound(moved);
  };
  std::map<std::string, std::array<std::vector<double>, 3>> quotients;
  for (int k = 0; k < 3; ++k) {
    const double h = kStep / (1 << k);
    const Fields ahead = at(h), behind = at(-h);
    for (const auto& [name, value] : ahead)
      std::ranges::transform(value.values(), behind.at(name).values(), std::back_inserter(quotients[name][k]),
                             [&](double a, double b) { return (a - b) / (2 * h); });
  }
  double doubtful = 0;
  for (const auto& [name, e] : op.results()) {
    const auto& [coarse, middle, fine] = quotients.at(name);
    std::vector<double> found = tangents.at(name).values(), expected = found;
    CHECK(found.size() == fine.size());
    for (std::size_t i = 0; i < std::min(found.size(), fine.size()); ++i) {
      const double first = (4 * middle[i] - coarse[i]) / 3, second = (4 * fine[i] - middle[i]) / 3;
      if (std::abs(first - second) < kTolerance * (1 + std::abs(second)) / 4)
        expected[i] = second;
      else
        doubtful += 1.0 / static_cast<double>(found.size());
    }
    CAPTURE(by, to_string(e), dg.device().name());
    CHECK(distance(found, expected) < kTolerance * (1 + magnitude(expected)));
  }
  CHECK(doubtful < 0.2 * static_cast<double>(op.results().size()));
}

inline void check_tangents(const Operator& op, const Discretization& dg, const Fields& arguments,
                           const std::string& by = "u") {
  check_against_differences(bind(tangents_of(op.results(), by), dg)(arguments), op, dg, arguments, by);
}

}  // namespace opflow::test
