// Inference before the mesh is known: try each dimension, or each precision, that it could have.
#pragma once

#include <algorithm>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/types/propagation.hpp>

namespace opflow::typing {

inline std::string setting_name(int dimension) { return std::to_string(dimension) + "-D"; }
inline std::string setting_name(DType precision) { return to_string(precision); }

/// Solves Rules(network, setting, extra...) for each setting, and gives the facts on which the valid ones
/// agree. If none is valid, throws the error of the one that came furthest, the earliest among equals.
template <class Rules, class Setting, class... Extra>
auto solve_for_any(const Network& network, const std::vector<Setting>& settings, const Extra&... extra) {
  std::optional<std::remove_cvref_t<decltype(std::declval<Rules>().facts())>> agreed;
  std::optional<TypeError> error;
  std::string first_error;
  std::size_t furthest = 0;
  for (const Setting& setting : settings) {
    Rules rules(network, setting, extra...);
    try {
      rules.solve();
    } catch (const TypeError& failure) {
      if (!error) {
        error = failure;
        const std::string& cause = failure.cause();
        first_error =
            setting_name(setting) + ", " + complaint(failure.place(), cause.substr(0, cause.find('\n')));
      } else if (rules.visits() > furthest) {
        const std::string note = "\n  this assumes " + setting_name(setting) + "; in " + first_error;
        error.emplace(failure.place(), failure.cause() + note, failure.hint());
      }
      furthest = std::max(furthest, rules.visits());
      continue;
    }
    if (!agreed) {
      agreed = rules.facts();
      continue;
    }
    for (int i = 0; i < network.size(); ++i) {
      auto& fact = (*agreed)[i];
      if (fact && !(rules.facts()[i] && rules.agree(*fact, *rules.facts()[i]))) fact.reset();
    }
  }
  if (!agreed) throw TypeError(*error);
  return std::move(*agreed);
}

}  // namespace opflow::typing
