// Ways to look into a run.
#pragma once

#include <algorithm>

#include <opflow/core/expr/language.hpp>
#include <opflow/solver/state.hpp>

namespace opflow::test {

/// The value of a scalar expression of the state's fields.
inline double value_in(const State& state, const Expr& e) { return state.evaluate(e).value(); }

/// `scalar`, by way of a host function that counts how often it is computed.
inline Expr counted(const Expr& scalar, int& calls) {
  const auto copy = [&calls](std::span<const std::vector<double>> arguments, std::span<double> result) {
    ++calls;
    std::ranges::copy(arguments[0], result.begin());
  };
  return call({"counted", Type(Domain::volume(), Shape{}), copy}, {scalar});
}

}  // namespace opflow::test
