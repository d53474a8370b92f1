// What a law takes for granted, but only a state can tell. Each check measures the state, and judges the
// result.
#pragma once

#include <opflow/core/base/error.hpp>
#include <opflow/solver/laws/characteristics.hpp>

namespace opflow {

struct Finding {
  /// Nothing if all is well.
  std::optional<InputError> fault = {};
  /// Whether the check is following a change since the earlier state, which then has to stay.
  bool needs_earlier = false;
};

struct StateCheck {
  /// Reductions over the mesh.
  std::vector<Expr> measures;
  /// Takes the entries of each measure.
  std::function<Finding(const std::vector<std::vector<double>>&)> judge;
};

/// Inputs of the measures: an earlier state with its fields in one vector, and the time since then.
inline constexpr const char* kEarlierState = "(earlier state)";
inline constexpr const char* kElapsedTime = "(elapsed time)";

InputError out_of_bound(const ModelTraits::Bound& bound, double least);

/// That parameters are in their ranges, that symmetric fields are so, and that the wave speed is not far
/// below that of the flux.
std::vector<StateCheck> coefficient_checks(const ConservationLaw& law,
                                           const std::vector<WaveSystem>& systems);

enum class Regime : std::uint8_t { Transient, Steady };

/// That no boundary lacks the data that the equation needs there.
std::vector<StateCheck> boundary_checks(const ConservationLaw& law, const std::vector<WaveSystem>& systems,
                                        Regime regime);

}  // namespace opflow
