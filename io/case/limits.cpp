#include <opflow/io/case/limits.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/graph.hpp>

namespace opflow {
namespace {

constexpr std::int64_t kMaxOperations = 250'000;
constexpr std::int64_t kMaxVisits = 1'000'000;

/// About how many scalar operations the compiler will make of one node.
std::int64_t operations_of(const Expr& node, const Types& types) {
  const auto shape = [&](const Expr& e) { return types.at(e).type.shape.value_or(Shape{}); };
  if (node.op() == Op::Annotate || node.op() == Op::Expect) return 0;
  const Shape summed = node.op() == Op::Dot ? shape(node.operand(0)) : Shape{};
  return std::int64_t{shape(node).size()} * (summed.rank() > 0 ? summed.extents.back() : 1);
}

void require_within(std::int64_t count, std::int64_t most, std::string_view what, const Expr& e) {
  if (count > most)
    throw InputError(nearest_place(e),
                     fmt::format("the case's expressions come to more than {} {}", most, what),
                     "simplify them, or bring tabulated values in as a data field");
}

}  // namespace

Types WorkLimit::infer(const Expr& e, const TypeContext& context) {
  // Nodes are counted first, since inference needs several times their memory.
  const std::vector<Expr> nodes = postorder({&e, 1});
  require_within(std::ssize(nodes), kMaxOperations, "scalar operations", e);
  visits_ += std::ssize(nodes);
  require_within(visits_, kMaxVisits, "terms, with the lets of each key written out", e);

  Types types = infer_types({{"value", e}}, context);
  for (const auto& [node, inferred] : types)
    if (seen_.insert(node).second) operations_ += operations_of(node, types);
  require_within(operations_, kMaxOperations, "scalar operations", e);
  return types;
}

}  // namespace opflow
