#include <opflow/core/kernel/evaluate.hpp>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow::kernel {

std::vector<Word> evaluate(const Graph& graph, std::span<const Id> roots, const PartReader& read) {
  std::vector<Word> words(graph.size());
  for (const Id id : graph.cone(roots)) {
    const Value& value = graph[id];
    const std::vector<Id>& operands = value.operands;
    const auto operand = [&](std::size_t i) { return i < operands.size() ? words[operands[i]] : Word{}; };
    switch (value.kind) {
      case Kind::Array: break;
      case Kind::Part: words[id] = read(graph.definition(operands[0]).name, value.index); break;
      case Kind::Convert: words[id] = convert(operand(0), graph[operands[0]].dtype, value.dtype); break;
      case Kind::Apply:
        words[id] = compute(value.function, graph[operands.back()].dtype, operand(0), operand(1), operand(2));
        break;
      default:
        ensure(value.kind == Kind::Constant, "only pointwise values are evaluated");
        words[id] = value.constant;
    }
  }
  return words;
}

}  // namespace opflow::kernel
