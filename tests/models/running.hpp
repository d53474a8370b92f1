// Runs a model on the host.
#pragma once

#include <opflow/core/expr/parser.hpp>
#include <opflow/models/model.hpp>
#include <opflow/solver/stepping/stepper.hpp>

#include "support/catch.hpp"
#include "support/solving.hpp"

namespace opflow::test {

inline State evolved(const ConservationLaw& law, State state, Until until) {
  Stepper(lsrk4(), right_hand_side(law), automatic_step(law)).advance(state, until);
  return state;
}

inline double value_of(const Expr& e, const State& state) {
  return state.evaluate({{"value", e}}).at("value").value();
}

}  // namespace opflow::test
