#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/compile/passes.hpp>
#include <opflow/core/types/promotion.hpp>

namespace opflow {

Compiled compile(const NamedExprs& results, const Types& types, const std::set<std::string>& numbers,
                 const Target& target, const CompileOptions& options) {
  Workspace graph(target);
  const auto finish = [&](Roots roots, bool is_sampled) {
    roots = place_metric(graph, roots, options);
    roots = find_own_products(graph, roots);
    roots = factor_contractions(graph, roots);
    roots = share_reciprocals(graph, roots);
    return narrow_to_probes(is_sampled ? partition_sampled(graph, roots, options)
                                       : partition(graph, roots, options));
  };

  const Roots lowered = lower(graph, results, types, numbers, options);
  Shifted shifted = target.origin ? subtract_offsets(graph, lowered) : Shifted{lowered};
  const Roots gathered = gather_sources(graph, shifted.roots);
  const Hoisted split = options.hoist ? hoist(graph, gathered) : Hoisted{{}, gathered};
  Compiled compiled{finish(split.setup, false), finish(split.rest, options.sampled_at != nullptr)};
  compiled.program.derive(std::move(shifted.numbers));
  if (target.ranks > 1) add_communication(compiled, target.ranks);
  log_debug(fmt::format("compiled {} expression nodes through {} scalar values into {} + {} instructions",
                        types.size(), graph.size(), compiled.setup.instructions.size(),
                        compiled.program.instructions.size()));
  return compiled;
}

Type stored_type(const Inferred& inferred, DType precision) {
  Type type = inferred.type;
  if (inferred.stored_as_real || (inferred.literal && is_real(*type.dtype))) type.dtype = precision;
  if (inferred.literal && is_complex(*type.dtype)) type.dtype = complex_of(precision);
  return type;
}

}  // namespace opflow
