#include <opflow/core/compile/differentials.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/types/promotion.hpp>

namespace opflow {
namespace {

std::span<const Lowered::Part> parts_in(DType dtype) {
  static constexpr std::array kBoth{Lowered::Part::Real, Lowered::Part::Imaginary};
  return std::span(kBoth).first(parts_of(dtype));
}

}  // namespace

bool Differentials::fits(const Expr& change, const Expr& value) const {
  const Type &given = lowered_.type(change), &wanted = lowered_.type(value);
  return parts_of(*given.dtype) <= parts_of(*wanted.dtype) &&
         (given.shape == wanted.shape || given.shape == Shape{}) &&
         within(lowered_.extent(change), lowered_.extent(value));
}

/// That of each entry of its variable.
std::map<Id, Id> Differentials::changes(const Expr& tangent) {
  const Expr &by = tangent.operand(1), &change = tangent.operand(2);
  const DType dtype = *lowered_.type(by).dtype;
  if (!is_real(real_part(dtype)) || !fits(change, by))
    throw TypeError(
        nearest_place(tangent),
        fmt::format("'{}' ({}) cannot change by '{}' ({})", abbreviate(by), to_string(lowered_.type(by)),
                    abbreviate(change), to_string(lowered_.type(change))),
        "vary a real or complex value, by one of its own type");
  std::map<Id, Id> found;
  for (const Lowered::Part part : parts_in(dtype)) {
    const Tensor variables = lowered_.in_view(part, [&] { return lowered_.value(by); });
    const Tensor changes = lowered_.in_view(part, [&] { return lowered_.as(change, dtype); });
    for (int i = 0; i < variables.size(); ++i) {
      ensure(graph_[variables[i]].kind == Kind::Part, "a tangent's variable is in memory");
      found.emplace(variables[i], lowered_.placed(changes[i], lowered_.extent(by)));
    }
  }
  return found;
}

Tensor Differentials::tangent(const Expr& e) {
  const std::map<Id, Id> seeds = changes(e);
  ForwardSweep& sweep = forward_.try_emplace(seeds, graph_, traces_, materials_, calls_, seeds).first->second;
  return map(lowered_.operand(e, 0), [&](Id id) {
    return e.operand(1).op() == Op::Perturbation ? sweep.at_zero(sweep.change(id)) : sweep.change(id);
  });
}

std::vector<ReverseSweep::Seed> Differentials::weights(const Expr& adjoint) {
  std::vector<ReverseSweep::Seed> seeds;
  for (std::size_t r = 0; r < adjoint.operand(1).operands().size(); ++r) {
    const Expr &result = adjoint.operand(1).operand(r), &weight = adjoint.operand(2).operand(r);
    if (!fits(weight, result))
      throw TypeError(
          nearest_place(weight),
          fmt::format("'{}' ({}) cannot be weighted by '{}' ({})", abbreviate(result),
                      to_string(lowered_.type(result)), abbreviate(weight), to_string(lowered_.type(weight))),
          "give a weight of the result's own type, or one number");
    const DType dtype = *lowered_.stored(result).dtype;
    const Extent points = lowered_.extent(result);
    for (const Lowered::Part part : parts_in(dtype)) {
      const Tensor values = lowered_.in_view(part, [&] { return lowered_.settled(result, dtype); });
      const Tensor weights = lowered_.in_view(part, [&] { return lowered_.settled(weight, dtype); });
      for (int i = 0; i < values.size(); ++i)
        seeds.push_back(
            {values[i], graph_.without_padding(lowered_.placed(weights[i], points), points, {}), points});
    }
  }
  return seeds;
}

Tensor Differentials::adjoint(const Expr& e) {
  const Expr& by = e.operand(0);
  if (const Type& type = lowered_.type(by); !is_real(real_part(*type.dtype)))
    throw TypeError(nearest_place(by),
                    fmt::format("there is no gradient by '{}' ({})", abbreviate(by), to_string(type)),
                    "give it a real or complex value, such as 2.0 for 2");
  const std::vector<ReverseSweep::Seed> seeds = weights(e);
  ReverseSweep& sweep = reverse_.try_emplace(seeds, graph_, traces_, calls_, seeds, options_).first->second;
  // Entries that share their memory, as a symmetric tensor's may, change as the first of them does.
  std::set<Id> seen;
  return map(lowered_.value(by), [&](Id part) {
    ensure(graph_[part].kind == Kind::Part, "an adjoint's variable is in memory");
    return seen.insert(part).second ? sweep.gradient(part) : graph_.constant(0.0, graph_[part].dtype);
  });
}

}  // namespace opflow
