#include <opflow/core/types/shape_requirements.hpp>

#include <fmt/core.h>

#include <opflow/core/types/shapes.hpp>

namespace opflow::typing {

bool keeps_shape(Op op) {
  using enum Op;
  if (is_reduction(op) || is_element_reduction(op)) return op != Norm && op != NodalValues;
  if (is_volume_op(op)) return !is_derivative_op(op);
  return is_face_op(op) || op == OnQuadrature || op == Cast || op == Annotate || op == Keep || op == Store ||
         op == Field || op == Tangent;
}

Shape ShapeRequirements::checked(const Shape& shape) const {
  double entries = 1;
  for (const int extent : shape.extents) {
    if (extent < 1)
      fail("a tensor cannot have shape " + to_string(shape), "give each axis at least one entry");
    entries *= extent;
  }
  if (entries > kMostEntries || shape.rank() > kMostAxes)
    fail(
        fmt::format("a tensor with {} axes and {:.6g} entries is too large", shape.rank(), entries),
        fmt::format("the limits are {} axes and {} entries; split it into several", kMostAxes, kMostEntries));
  return canonical(shape, dimension_);
}

std::optional<int> ShapeRequirements::first_known(const Node& n) const {
  const auto found = std::ranges::find_if(n.operands, [&](int operand) { return fact(operand).has_value(); });
  return found == n.operands.end() ? std::nullopt : std::optional(*found);
}

Shape ShapeRequirements::for_field(const Node& n, const Shape& field) const {
  return n.attribute().as<Role>() == Role::Flux ? checked(concatenate(field, {dimension_})) : field;
}

void ShapeRequirements::backward(int i) {
  const Node& n = node(i);
  from_operands(n);
  if (fact(i)) from_result(n, Shape(*fact(i)));
}

void ShapeRequirements::require(int i, const Shape& shape) {
  if (!fact(i)) impose(i, checked(shape));
}

void ShapeRequirements::require_all(const Node& n, const Shape& shape) {
  for (const int operand : n.operands) require(operand, shape);
}

void ShapeRequirements::from_operands(const Node& n) {
  switch (n.op()) {
    case Op::Annotate:
      if (const auto& asserted = n.attribute().as<Type>().shape) require_all(n, *asserted);
      return;
    case Op::Stack:
    case Op::Cross:
      if (const auto known = first_known(n)) require_all(n, *fact(*known));
      return;
    case Op::Dot:
      if (const auto known = first_known(n); known && dimension_ > 1 && is_scalar(*fact(*known)))
        require_all(n, {});
      return;
    case Op::Curl:
    case Op::WeakCurl:
      if (dimension_ == 3) require_all(n, {3});
      if (dimension_ == 1) fail("in 1-D there is no " + operation(n.expr), "the derivative is grad");
      return;
    case Op::State:
      if (const auto& state = fact(n.operands[0]); state && !is_scalar(*state)) require_all(n, *state);
      return;
    case Op::Expect: return from_expectation(n);
    default: return;
  }
}

void ShapeRequirements::from_expectation(const Node& n) {
  const int a = n.operands[0], field = n.operands[1];
  const Role role = n.attribute().as<Role>();
  const bool may_repeat = role == Role::Value;
  if (fact(field) && (!may_repeat || is_scalar(*fact(field)))) require(a, for_field(n, *fact(field)));
  if (fact(a) && !(may_repeat && is_scalar(*fact(a))))
    require(field, role == Role::Flux && dimension_ > 1 ? without_last(*fact(a)) : *fact(a));
}

void ShapeRequirements::from_result(const Node& n, const Shape& result) {
  if (n.operands.empty() || all_known(n.operands)) return;
  const int a = n.operands[0];
  if (keeps_shape(n.op())) return require(a, result);
  switch (n.op()) {
    case Op::Pointwise:
      if (is_scalar(result)) return require_all(n, result);
      if (const auto operand = sole_unknown(n.operands, is_scalar)) require(*operand, result);
      return;
    case Op::Stack: return require_all(n, without_first(result));
    case Op::Dot:
    case Op::Outer: return from_product(n, result);
    case Op::Cross: return require_all(n, is_scalar(result) ? Shape{2} : Shape{3});
    case Op::Transpose:
      if (result.rank() == 2) require(a, transposed(result));
      return;
    case Op::Grad:
    case Op::WeakGrad: return require(a, dimension_ == 1 ? result : without_last(result));
    case Op::Div:
    case Op::WeakDiv: return require(a, concatenate(result, {dimension_}));
    case Op::Curl:
    case Op::WeakCurl: return require(a, is_scalar(result) ? Shape{2} : Shape{});
    default: return;
  }
}

void ShapeRequirements::from_product(const Node& n, const Shape& result) {
  const int a = n.operands[0], b = n.operands[1];
  if (!fact(a) && !fact(b)) return;
  const Shape known = fact(a) ? *fact(a) : *fact(b);
  if (n.op() == Op::Outer || is_scalar(known))
    return require_all(n, fact(a) ? without_first(result, known.rank()) : without_last(result, known.rank()));
  if (dimension_ == 1) return;  // The other factor could be a scalar as well.
  const int kept = known.rank() - 1;
  require_all(n, fact(a) ? concatenate({known.extents.back()}, without_first(result, kept))
                         : concatenate(without_last(result, kept), {known.extents.front()}));
}

}  // namespace opflow::typing
