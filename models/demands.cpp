#include <opflow/models/demands.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/op.hpp>
#include <opflow/solver/laws/plain_values.hpp>

namespace opflow {

void check_range(const Blank& blank, const Expr& value) {
  Expr bare = value;
  while (bare.op() == Op::Annotate) bare = Expr(bare.operand(0));
  for (const Expr& entry : bare.op() == Op::Stack ? bare.operands() : std::span<const Expr>(&bare, 1)) {
    const std::optional<double> number = plain_number(entry);
    if (!number) continue;
    const auto require = [&](Demand demand, bool holds, std::string_view wanted) {
      if (blank.demand == demand && !holds)
        throw InputError(current_place(), fmt::format("'{}' cannot be {}", blank.name, *number),
                         fmt::format("give a value {}", wanted));
    };
    require(Demand::NotNegative, *number >= 0, "of 0 or more");
    require(Demand::Positive, *number > 0, "above 0");
    require(Demand::AboveOne, *number > 1, "above 1");
  }
}

}  // namespace opflow
