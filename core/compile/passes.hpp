// The compiler's passes, in the order in which compile() runs them. Those in the middle take the arrays
// that a program must produce and return their replacements; whatever is not reached from them is dead.
#pragma once

#include <opflow/core/compile/compile.hpp>
#include <opflow/core/compile/workspace.hpp>

namespace opflow {

using Roots = std::vector<Id>;

/// Splits tensors into scalar values, and turns traces and reductions into their primitives.
Roots lower(Workspace& graph, const NamedExprs& results, const Types& types,
            const std::set<std::string>& numbers, const CompileOptions& options = {});

/// For float32: lets the host compute what depends on numbers alone, and subtract the origin and the time
/// from sums in which they cancel.
struct Shifted {
  Roots roots;
  DerivedNumbers numbers;
};
Shifted subtract_offsets(Workspace& graph, const Roots& roots);

/// Makes one sparse array of each sum of point sources, so that a kernel reads one value for any number of
/// them.
Roots gather_sources(Workspace& graph, const Roots& roots);

/// Moves costly values that depend only on the mesh into a program of their own.
struct Hoisted {
  Roots setup;
  Roots rest;
};
Hoisted hoist(Workspace& graph, const Roots& roots);

/// Turns derivatives and lifts into reference matrices and geometry. A sum of them becomes one product,
/// and the geometry goes to whichever side of each matrix costs less.
Roots place_metric(Workspace& graph, const Roots& roots, const CompileOptions& options);

/// Makes an OwnProduct of each dot(m, nodal_values(a)) whose m is in memory, so that `a` need not be.
Roots find_own_products(Workspace& graph, const Roots& roots);

/// In a flux along a normal or a row of the metric, takes the factors that its entries share out of the sum.
Roots factor_contractions(Workspace& graph, const Roots& roots);

/// Lets divisions by one value share its reciprocal.
Roots share_reciprocals(Workspace& graph, const Roots& given);

/// Decides what passes through memory, and gathers everything else into as few instructions as possible.
Program partition(const Workspace& graph, const Roots& roots, const CompileOptions& options);

/// Like partition(), for CompileOptions::sampled_at.
Program partition_sampled(const Workspace& graph, Roots roots, const CompileOptions& options);

/// Lets a kernel that feeds only probes skip the elements that have none.
Program narrow_to_probes(Program program);

/// Puts an exchange before the first instruction that reads a variable across faces, and a global reduction
/// after each that reduces over the mesh. What depends only on the mesh is exchanged once, in the setup.
void add_communication(Compiled& compiled, int ranks);

}  // namespace opflow
