// Measures what a scheme does to the entropy of a gas.
#pragma once

#include <opflow/core/expr/tangent.hpp>

#include "running.hpp"
#include "support/shapes.hpp"

namespace opflow::test {

/// Segments, or curved quadrilaterals or hexahedra beside straight ones.
inline Mesh curved_lines(int dimension, bool periodic) {
  if (dimension == 1) return box_mesh({.cells = {5}, .periodic = {periodic}});
  return sample_mesh({dimension == 2 ? Cells::Quadrilaterals : Cells::Hexahedra, Form::Curved, 3, periodic,
                      /*partly=*/true});
}

/// The rate of a function of the fields, at each node.
inline Expr rate_of(const Expr& density, const ConservationLaw& law) {
  const NamedExprs rates = right_hand_side(law).results();
  Expr total = 0;
  for (const auto& [name, rate] : rates) total += tangent(density, input(name), rate);
  return total;
}

/// The rate of the total entropy, as a share of the nodes' rates without their signs.
inline double entropy_production(const Model& gas, const ConservationLaw& law, const State& state) {
  const Expr rate = rate_of(gas["rho"] * (log(gas["p"]) - gas["gamma"] * log(gas["rho"])), law);
  return value_of(integral(rate) / integral(abs(rate)), state);
}

}  // namespace opflow::test
