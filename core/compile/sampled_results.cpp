#include <algorithm>
#include <numeric>

#include <opflow/core/base/mapped.hpp>
#include <opflow/core/compile/passes.hpp>

namespace opflow {
namespace {

/// The array that has a result's values, and the component of each.
struct SampledArray {
  Id array;
  std::vector<int> components;
};

/// A field of a state is read where it lies, so that no kernel has to copy it.
SampledArray array_to_sample(const Workspace& graph, Id root) {
  const std::vector<Id>& entries = graph[root].operands;
  const auto is_in_argument = [&](Id id) {
    return graph[id].kind == Kind::Part && graph[id].operands == graph[entries[0]].operands &&
           graph.definition(graph[id].operands[0]).source == Source::Argument;
  };
  if (!entries.empty() && graph.definition(root).source == Source::Stored &&
      std::ranges::all_of(entries, is_in_argument))
    return {graph[entries[0]].operands[0], mapped(entries, [&](Id id) { return graph[id].index; })};
  SampledArray whole{root, std::vector<int>(graph.definition(root).type.components)};
  std::iota(whole.components.begin(), whole.components.end(), 0);
  return whole;
}

}  // namespace

Program partition_sampled(const Workspace& graph, Roots roots, const CompileOptions& options) {
  const std::vector<SampledArray> sampled = mapped(roots, [&](Id id) { return array_to_sample(graph, id); });
  roots = mapped(sampled, &SampledArray::array);
  Program program = partition(graph, roots, options);
  for (std::size_t i = 0; i < roots.size(); ++i) {
    int& result = program.results[i];
    Instruction probes{.kind = Instruction::Kind::Probes, .reads = {result}};
    for (const kernel::Interpolant& point : *options.sampled_at)
      for (const int component : sampled[i].components)
        probes.probes.push_back({{options.sampled_at, &point}, component});
    const kernel::ArrayType type{program.variables[result].type.dtype, Extent::Uniform,
                                 static_cast<int>(probes.probes.size())};
    result = static_cast<int>(program.variables.size());
    program.variables.push_back({"samples", type});
    probes.writes = {result};
    program.instructions.push_back(std::move(probes));
  }
  return program;
}

}  // namespace opflow
