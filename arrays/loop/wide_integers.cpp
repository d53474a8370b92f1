#include <opflow/arrays/loop/wide_integers.hpp>

#include <opflow/arrays/loop/index_expr.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/types/promotion.hpp>

namespace opflow::loop {
namespace {

bool multiplies(const Expr& e) {
  return applies(e, Function::Multiply) || applies(e, Function::Power) || is_product_op(e.op());
}

class Widening {
 public:
  Widening(const Expr& root, const std::map<std::string, Type>& inputs, DType precision)
      : types_(types_in(root, inputs, precision)) {
    for (const Expr& e : nodes_of(root)) widened_.emplace(e, forms_of(e));
  }

  const Expr& wide(const Expr& e) const { return widened_.at(e).wide; }

 private:
  struct Widened {
    Expr wide;
    /// Of an integer with a product in it: the same in float64, where it cannot wrap at all.
    std::optional<Expr> real = {};
    /// Whether its dtype is that of a cast.
    bool is_stated = false;
  };

  DType dtype(const Expr& e) const { return *types_.at(e).type.dtype; }
  bool is_whole(const Expr& e) const { return !types_.at(e).literal && dtype(e) <= DType::UInt64; }

  template <class Change>
  static Expr with_operands(const Expr& e, Change change) {
    std::vector<Expr> operands;
    for (const Expr& operand : e.operands()) operands.push_back(change(operand));
    return operands.empty() ? e : Expr(e.op(), std::move(operands), e.attribute(), e.place());
  }

  static Expr cast_to(const Expr& e, DType to) { return {Op::Cast, {e}, Type(to), e.place()}; }

  Widened forms_of(const Expr& e) const {
    if (e.op() == Op::Annotate && e.attribute().as<Type>().dtype) return {e};
    if (!is_whole(e))
      return {with_operands(e, [&](const Expr& a) { return as_operand_of_real(a, real_part(dtype(e))); })};
    const auto any_operand = [&](auto holds) { return std::ranges::any_of(e.operands(), holds); };
    const bool is_stated = e.op() == Op::Cast || any_operand([&](const Expr& a) {
                             return widened_.at(a).is_stated && dtype(a) == dtype(e);
                           });
    if (is_stated || !can_wrap(e))
      return {with_operands(e, [&](const Expr& a) { return wide(a); }), {}, is_stated};

    Widened forms{with_operands(e, [&](const Expr& a) {
      return is_whole(a) && dtype(e) != DType::UInt64 ? cast_to(wide(a), DType::Int64) : wide(a);
    })};
    if (multiplies(e) || any_operand([&](const Expr& a) { return widened_.at(a).real.has_value(); }))
      forms.real = with_operands(e, [&](const Expr& a) {
        return widened_.at(a).real.value_or(is_whole(a) ? cast_to(wide(a), DType::Float64) : a);
      });
    return forms;
  }

  Expr as_operand_of_real(const Expr& a, DType real) const {
    if (wide(a) == a || !is_whole(a) || dtype(a) == DType::Bool) return wide(a);
    return real == DType::Float64 && widened_.at(a).real ? *widened_.at(a).real : cast_to(wide(a), real);
  }

  Types types_;
  std::unordered_map<Expr, Widened> widened_;
};

}  // namespace

Types types_in(const Expr& e, const std::map<std::string, Type>& inputs, DType precision,
               std::optional<int> dimension) {
  TypeContext context{dimension, precision};
  for (const auto& [name, type] : inputs) context.arguments[name] = {type, "'" + name + "'"};
  return infer_types({{"result", e}}, context);
}

bool can_wrap(const Expr& e) {
  using enum Function;
  return multiplies(e) || e.op() == Op::Trace ||
         std::ranges::any_of(std::array{Add, Subtract, Negate, Abs}, std::bind_front(applies, e));
}

bool is_modular(const Expr& e, const std::map<std::string, Type>& inputs, DType precision) {
  return std::ranges::any_of(types_in(e, inputs, precision), [](const auto& typed) {
    return multiplies(typed.first) && typed.second.type.dtype == DType::UInt32;
  });
}

Expr in_wide_integers(const Expr& e, const std::map<std::string, Type>& inputs, DType precision) {
  return Widening(e, inputs, precision).wide(e);
}

}  // namespace opflow::loop
