#include <opflow/models/demands.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/evaluator.hpp>
#include <opflow/core/expr/graph.hpp>

namespace opflow {
namespace {

std::string wanted_shape(const Shape& shape) {
  if (shape.rank() == 0) return "give a scalar";
  if (shape.rank() == 1) return fmt::format("give a vector of {} entries", shape.size());
  return fmt::format("give a matrix of {0} rows with {0} entries each", shape.extents[0]);
}

}  // namespace

void check_blank(const Blank& blank, const Expr& value, const Type& type, bool on_boundary) {
  if (!on_boundary && type.domain && type.domain->kind >= Domain::Kind::Faces)
    throw TypeError(current_place(), "the value is needed on the volume, but this lives on faces",
                    "write it without the normal and the traces, or lift() it");
  if (type.shape && type.shape != Shape{} && type.shape != blank.shape)
    throw TypeError(current_place(), fmt::format("'{}' is of shape {}", blank.name, to_string(*type.shape)),
                    wanted_shape(blank.shape));

  const Expr& bare = without_annotations(value);
  for (const Expr& entry : bare.op() == Op::Stack ? bare.operands() : std::span<const Expr>(&bare, 1)) {
    const std::optional<double> number = constant_value(entry);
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
