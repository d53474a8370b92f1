// What the symbols for a geometry's quantities stand for. All are formulas of arrays that take no arguments,
// so the compiler computes once what depends on them alone.
#pragma once

#include <opflow/potentials/neighbours.hpp>
#include <opflow/potentials/symbols.hpp>

namespace opflow::potentials {

using Quantities = std::map<Quantity, Expr>;

Quantities of_curves(std::span<const Panel> panels, const Neighbours& neighbours, const Domain& domain);
Quantities of_targets(const std::string& targets, std::span<const Planar> positions,
                      const Neighbours& neighbours, const Domain& domain);

}  // namespace opflow::potentials
