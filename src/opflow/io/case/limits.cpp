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

}  // namespace

void WorkLimit::add(const Expr& e, const Types& types) {
  visits_ += std::ssize(types);
  for (const auto& [node, inferred] : types)
    if (seen_.insert(node).second) operations_ += operations_of(node, types);
  if (operations_ <= kMaxOperations && visits_ <= kMaxVisits) return;
  const std::string cause =
      operations_ > kMaxOperations
          ? fmt::format("the case's expressions come to more than {} scalar operations", kMaxOperations)
          : fmt::format("the case's keys come to more than {} terms, each with its lets written out",
                        kMaxVisits);
  throw InputError(complaint(to_string(nearest_place(e)), cause,
                             "simplify them, or bring tabulated values in as a data field"));
}

}  // namespace opflow
