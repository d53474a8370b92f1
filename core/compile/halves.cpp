#include <opflow/core/compile/halves.hpp>

#include <algorithm>
#include <cmath>

namespace opflow {
namespace {

/// A larger power could make the rest overflow.
constexpr int kLargestExponent = 4;

std::optional<int> exponent_of(const Value& value) {
  int exponent = 0;
  if (value.kind != Kind::Constant || !is_real(value.dtype) ||
      std::frexp(value.constant.real, &exponent) != 0.5 || std::abs(exponent) > kLargestExponent)
    return std::nullopt;
  return exponent - 1;
}

class Halving {
 public:
  Halving(Workspace& graph, Id formula) : graph_(graph) {
    const auto is_two_sided = [&](Id id) { return two_sided_.contains(id); };
    for (const Id id : graph.cone({&formula, 1}, [&](Id id) { return !graph[id].is_pointwise(); }))
      if (graph[id].kind == Kind::Partner)
        two_sided_[id] = {0, id};
      else if (graph[id].is_pointwise() && std::ranges::any_of(graph[id].operands, is_two_sided))
        two_sided_[id] = from_operands(graph[id]);
  }

  Halved of(Id id) const { return two_sided_.contains(id) ? two_sided_.at(id) : Halved{0, id}; }

 private:
  Halved from_operands(Value value) {
    const Halved a = of(value.operands.front()), b = of(value.operands.back());
    if (value.is(Function::Multiply) && std::abs(a.exponent + b.exponent) <= kLargestExponent) {
      if (const auto power = exponent_of(graph_[a.rest])) return {*power + b.exponent, b.rest};
      if (const auto power = exponent_of(graph_[b.rest])) return {*power + a.exponent, a.rest};
      return {a.exponent + b.exponent, graph_.multiply(a.rest, b.rest)};
    }
    const int least = value.linearity() == Linearity::Joint ? std::min(a.exponent, b.exponent) : 0;
    for (Id& operand : value.operands) operand = scaled(of(operand).rest, of(operand).exponent - least);
    return {least, graph_.insert(std::move(value))};
  }

  /// In a product, the normal or a number takes the power, since many pairs share those.
  Id scaled(Id id, int exponent) {
    if (exponent == 0) return id;
    const Value value = graph_[id];
    const Id power = graph_.constant(std::ldexp(1.0, exponent), value.dtype);
    for (int side = 0; value.is(Function::Multiply) && side < 2; ++side)
      if (const Id factor = value.operands[side];
          graph_[factor].kind == Kind::Table || within(graph_[factor].extent, Extent::Element))
        return graph_.multiply(graph_.multiply(factor, power), value.operands[1 - side]);
    return graph_.multiply(id, power);
  }

  Workspace& graph_;
  std::unordered_map<Id, Halved> two_sided_;
};

}  // namespace

Halved take_out_halves(Workspace& graph, Id formula) { return Halving(graph, formula).of(formula); }

}  // namespace opflow
