#include <algorithm>
#include <ranges>

#include <opflow/core/compile/passes.hpp>

namespace opflow {
namespace {

/// None stands for all.
using Elements = std::optional<std::set<std::int64_t>>;

void add(Elements& to, const Elements& more) {
  if (to && more)
    to->insert(more->begin(), more->end());
  else
    to.reset();
}

bool reads_neighbours(const kernel::Kernel& kernel) {
  return std::ranges::any_of(kernel.graph.cone(kernel.roots()),
                             [&](Id id) { return kernel.graph[id].kind == Kind::Exterior; });
}

}  // namespace

Program narrow_to_probes(Program program) {
  std::vector<Elements> read_at(program.variables.size());
  for (std::size_t v = 0; v < read_at.size(); ++v)
    if (program.variables[v].type.extent != Extent::Uniform) read_at[v].emplace();
  for (const int v : program.results) read_at[v].reset();

  for (Instruction& instruction : std::views::reverse(program.instructions)) {
    Elements needed;
    if (instruction.kind == Instruction::Kind::Probes) {
      needed.emplace();
      for (const auto& [at, component] : instruction.probes)
        if (at->element) needed->insert(*at->element);
    } else if (instruction.kernel) {
      needed.emplace();
      for (const int v : instruction.writes) add(needed, read_at[v]);
    }
    if (needed && instruction.kernel) {
      kernel::Kernel narrowed = *instruction.kernel;
      narrowed.only_at = needed;
      if (reads_neighbours(narrowed)) needed.reset();
      instruction.kernel = std::make_shared<kernel::Kernel>(std::move(narrowed));
    }
    for (const int v : instruction.reads) add(read_at[v], needed);
  }
  return program;
}

}  // namespace opflow
