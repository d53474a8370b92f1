// The rules for dtypes.
#include <cmath>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/types/alternatives.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/core/types/rules.hpp>

namespace opflow::typing {
namespace {

/// Integer literals below this adapt to any partner.
constexpr long double kSmallInteger = 1024;
constexpr long double kBoundOnOrder = 32;
/// Of a sum over a mesh, on all ranks together.
constexpr long double kMostTerms = 0x1p44L;

bool is_whole(DType dtype) { return dtype == DType::Bool || is_integer(dtype); }
DType integer_holding(long double bound) { return bound < 0x1p31L ? DType::Int32 : DType::Int64; }

Numbers real_literal() { return {DType::Float64, true}; }
Numbers whole_number(DType dtype, long double bound) {
  return {.dtype = dtype, .untyped = true, .bound = bound};
}
Numbers integer_literal(long double bound) {
  return {.dtype = DType::Int64, .literal = true, .untyped = true, .bound = bound};
}
Numbers truth(bool literal) { return {DType::Bool, literal}; }

/// In arithmetic a bool is an untyped 0 or 1.
bool is_bounded(const Numbers& value) { return value.untyped || value.dtype == DType::Bool; }
long double bound_of(const Numbers& value) { return value.dtype == DType::Bool ? 1 : value.bound; }

Numbers of_literal(const Attribute& value) {
  if (std::holds_alternative<bool>(value)) return truth(true);
  if (std::holds_alternative<double>(value)) return real_literal();
  return integer_literal(std::fabs(static_cast<long double>(value.as<std::int64_t>())));
}

/// The result of an operation that converts its operands to the result's dtype.
Numbers converting(Numbers result) {
  result.operand_dtype = result.dtype;
  return result;
}

Numbers passed_on(Numbers operand) {
  operand.operand_dtype.reset();
  return operand;
}

bool holds_operand(Op op) { return properties(op).has(OpProperties::HoldsOperand); }
bool keeps_dtype(Op op) { return properties(op).has(OpProperties::KeepsDType); }

/// Only a literal counts, since a dtype follows from how a formula is written and not from its value.
std::optional<std::int64_t> natural_exponent(const Expr& exponent) {
  const Expr& e = without_annotations(exponent);
  const auto* value = e.op() == Op::Literal ? std::get_if<std::int64_t>(&e.attribute()) : nullptr;
  return value && *value >= 0 ? std::optional(*value) : std::nullopt;
}

/// The operands that must be bool.
std::span<const int> conditions(const Node& n) {
  const Function* f = std::get_if<Function>(&n.attribute());
  if (n.op() == Op::Any || n.op() == Op::All || (f && is_logical(*f))) return n.operands;
  return std::span(n.operands).first(f && *f == Function::Where ? 1 : 0);
}

class DTypeRules final : public Propagation<Numbers> {
 public:
  DTypeRules(const Network& network, DType precision, const Facts<Shape>& shapes)
      : Propagation(network, "dtype"), precision_(precision), shapes_(shapes) {}

  static bool agree(Numbers& elsewhere, const Numbers& here) {
    if (elsewhere.operand_dtype != here.operand_dtype) elsewhere.operand_dtype.reset();
    return elsewhere.dtype == here.dtype;
  }

 private:
  Numbers unspecified() const override { return {precision_}; }

  bool inherits(const Node& n) const override {
    const Function* f = std::get_if<Function>(&n.attribute());
    return f ? !is_predicate(*f) && !is_logical(*f) : keeps_dtype(n.op()) || is_tensor_op(n.op());
  }

  bool alike(const Numbers& a, const Numbers& b) const override {
    return a.dtype == b.dtype && a.literal == b.literal;
  }

  void backward(int i) override {
    const Node& n = node(i);
    for (const int condition : conditions(n)) impose(condition, {DType::Bool});
    if (n.op() == Op::Annotate)
      if (const auto& asserted = n.attribute().as<Type>().dtype) require(n.operands[0], *asserted);
    if (!fact(i)) return;
    const DType result = fact(i)->dtype;
    const Function* f = std::get_if<Function>(&n.attribute());
    // An int32 could also be what arithmetic has made of a bool.
    const bool negates = n.op() == Op::Jump || (f && *f == Function::Negate);
    if (holds_operand(n.op()) && result == precision_ && may_be_untyped(n.operands[0])) return;
    if (keeps_dtype(n.op()) || (negates && result != DType::Int32)) require(n.operands[0], result);
    if (result == DType::Bool && (n.op() == Op::Stack || (f && *f == Function::Where)))
      for (const int operand : n.operands) impose(operand, {result});
  }

  bool may_be_untyped(int i) const { return without_annotations(node(i).expr).op() != Op::Input; }

  void require(int i, DType dtype) {
    impose(i, {.dtype = dtype,
               .undecided = (dtype == DType::Int32 || dtype == DType::Int64) && may_be_untyped(i)});
  }

  bool is_decided(int i) const { return fact(i) && !fact(i)->undecided; }
  bool all_decided(const Node& n) const {
    return std::ranges::all_of(n.operands, [&](int i) { return is_decided(i); });
  }

  std::optional<Numbers> forward(int i) override {
    const Node& n = node(i);
    for (const int condition : conditions(n)) check_condition(n, condition);
    switch (n.op()) {
      case Op::Literal: return of_literal(n.attribute());
      case Op::Perturbation: return real_literal();
      case Op::Input: return of_input(n);
      case Op::Pointwise: return pointwise(n);
      case Op::Cast: return Numbers{*n.attribute().as<Type>().dtype};
      case Op::Annotate: return annotated(n);
      case Op::Identity: return integer_literal(1);
      case Op::Order: return integer_literal(kBoundOnOrder);
      case Op::InRegion:
      case Op::FacesForward:
      case Op::IsStraight:
      case Op::SumsByParts:
      case Op::HasLines:
      case Op::Covered: return truth(false);
      case Op::Any:
      case Op::All: return converting(truth(false));
      case Op::Call: return of_call(n);
      case Op::HostCall:
        return Numbers{
            n.attribute().as<std::shared_ptr<const HostFunction>>()->result.dtype.value_or(precision_)};
      default: break;
    }
    if (!is_value(n.op())) return std::nullopt;
    if (is_geometry_op(n.op())) return Numbers{precision_};
    if (is_tensor_op(n.op())) return all_decided(n) ? std::optional(tensor_algebra(n)) : std::nullopt;
    return is_decided(n.operands[0]) ? std::optional(of_one_operand(n)) : std::nullopt;
  }

  std::optional<Numbers> of_input(const Node& n) const {
    if (n.argument && n.argument->type.dtype) return Numbers{*n.argument->type.dtype};
    return std::nullopt;
  }

  std::optional<Numbers> of_call(const Node& n) const {
    const auto dtype =
        call_type(
            n, [&](int a) { return is_decided(a) ? Type(argument_dtype(*fact(a))) : Type(); }, precision_)
            .dtype;
    return dtype ? std::optional(Numbers{*dtype}) : std::nullopt;
  }

  DType argument_dtype(const Numbers& value) const {
    return (value.literal ? varying(value) : held(value)).dtype;
  }

  std::optional<Numbers> annotated(const Node& n) const {
    const int a = n.operands[0];
    const std::optional<DType>& asserted = n.attribute().as<Type>().dtype;
    const bool acts_as_asserted = asserted && fact(a)->untyped && asserted == held(*fact(a)).dtype;
    if (asserted && fact(a)->dtype != *asserted && !acts_as_asserted)
      misannotated(
          n, to_string(*asserted),
          fmt::format(", or convert with cast({}, \"{}\")", abbreviate(n.expr), to_string(*asserted)));
    return fact(a);
  }

  std::optional<Numbers> pointwise(const Node& n) const {
    const auto f = n.attribute().as<Function>();
    if (!all_decided(n)) return is_predicate(f) ? std::optional(truth(false)) : std::nullopt;
    if (f == Function::Where) {
      const Numbers choices = common(std::span(n.operands).subspan(1));
      return converting(fact(n.operands[0])->literal ? choices : varying(choices));
    }
    if (is_real_only(f))
      for (const int operand : n.operands) check_not_complex(n, operand);
    const Numbers operands = common(n.operands);
    if (is_predicate(f) || is_logical(f)) return predicate(n, operands);
    if (f == Function::Divide || is_real_function(f)) return fractional(operands);
    if (f == Function::Complex) return converting({complex_of(fractional(operands).dtype), operands.literal});
    if ((f == Function::Abs || f == Function::Real || f == Function::Imag) && is_complex(operands.dtype))
      return magnitude(operands);
    if (f == Function::Power && !natural_exponent(n.expr.operand(1))) return fractional(operands);
    return arithmetic(operands, pointwise_bound(n));
  }

  Numbers predicate(const Node& n, const Numbers& operands) const {
    Numbers result = truth(operands.literal);
    result.operand_dtype = operands.dtype;
    // A small literal need not fit its partner, and must not wrap: 300 is greater than any uint8.
    const bool has_literal = std::ranges::any_of(n.operands, [&](int i) { return fact(i)->literal; });
    if (has_literal && is_integer(operands.dtype))
      result.operand_dtype = promote(operands.dtype, DType::Int32);
    return result;
  }

  long double pointwise_bound(const Node& n) const {
    const long double a = bound_of(*fact(n.operands.front())), b = bound_of(*fact(n.operands.back()));
    switch (n.attribute().as<Function>()) {
      case Function::Add:
      case Function::Subtract: return a + b;
      case Function::Multiply: return a * b;
      case Function::FloorDivide: return a;
      case Function::Modulo: return b;
      case Function::Power: return std::max(std::pow(a, b), 1.0L);
      case Function::Sign: return 1;
      default: return std::max(a, b);
    }
  }

  Numbers tensor_algebra(const Node& n) const {
    if (keeps_dtype(n.op())) return passed_on(*fact(n.operands[0]));
    const Numbers operands = common(n.operands);
    if (n.op() == Op::Stack) return converting(operands);
    if (n.op() == Op::Length) return magnitude(fractional(operands));
    const long double a = bound_of(*fact(n.operands.front())), b = bound_of(*fact(n.operands.back()));
    const std::optional<Shape>& last = shapes_[n.operands.back()];
    const int terms = !last ? kMostEntries : last->rank() == 0 ? 1 : last->extents[0];
    switch (n.op()) {
      case Op::Dot: return arithmetic(operands, terms * a * b);
      case Op::Outer: return arithmetic(operands, a * b);
      case Op::Cross: return arithmetic(operands, 2 * a * b);
      case Op::Trace: return arithmetic(operands, terms * a);
      default: unreachable();
    }
  }

  Numbers of_one_operand(const Node& n) const {
    const Numbers a = passed_on(*fact(n.operands[0]));
    switch (n.op()) {
      case Op::Jump: return arithmetic(a, 2 * bound_of(a));
      case Op::Avg:
      case Op::Adjoint:
      case Op::Tangent: return fractional(a);
      case Op::ElementSum:
      case Op::Sum: return total(a);
      case Op::ElementMaximum:
      case Op::ElementMinimum:
      case Op::Maximum:
      case Op::Minimum: check_not_complex(n, n.operands[0]); return converting(held(a));
      case Op::Norm:
        if (is_complex(a.dtype)) return converting({precision_});
        [[fallthrough]];
      default:
        if (keeps_dtype(n.op())) return holds_operand(n.op()) ? held(a) : a;
        // The others apply the discretization's matrices.
        return converting({is_user(a.dtype)      ? a.dtype
                           : is_complex(a.dtype) ? complex_of(precision_)
                                                 : precision_});
    }
  }

  /// The result of arithmetic on `operands`. If they are bounded, it is at most `bound`.
  Numbers arithmetic(const Numbers& operands, long double bound) const {
    if (!is_bounded(operands)) return converting(operands);
    if (bound >= 0x1p63L) return fractional(operands);
    if (operands.literal) return converting(integer_literal(bound));
    return converting(whole_number(std::max(operands.dtype, integer_holding(bound)), bound));
  }

  Numbers total(const Numbers& terms) const {
    if (!is_bounded(terms))
      return converting(is_integer(terms.dtype) && terms.dtype != DType::UInt64 ? Numbers{DType::Int64}
                                                                                : held(terms));
    Numbers sum = arithmetic(whole_number(DType::Int64, bound_of(terms)), kMostTerms * bound_of(terms));
    sum.count = terms.dtype == DType::Bool;
    return sum;
  }

  /// The dtype that `operands` meet in. It is literal if all of them are.
  Numbers common(std::span<const int> operands) const {
    Numbers literals{DType::Bool, true};
    std::optional<int> widest;
    DType dtype = DType::Bool, untyped = DType::Bool;
    long double bound = 0;
    for (const int operand : operands) {
      const Numbers& next = *fact(operand);
      bound = std::max(bound, bound_of(next));
      if (next.literal) {
        literals.dtype = std::max(literals.dtype, next.dtype);
        literals.bound = std::max(literals.bound, bound_of(next));
        continue;
      }
      if (next.untyped) {
        untyped = std::max(untyped, next.dtype);
        continue;
      }
      const std::optional<DType> promoted = promote(dtype, next.dtype);
      if (!promoted) mismatch(*widest, operand, "cast one to the dtype of the other");
      if (!widest || *promoted != dtype) widest = operand;
      dtype = *promoted;
    }
    if (!widest && untyped == DType::Bool)
      return literals.dtype == DType::Int64 ? integer_literal(bound) : literals;
    const DType met = with_literals(is_whole(dtype) ? *promote(dtype, untyped) : dtype, literals);
    return dtype == DType::Bool && is_integer(met) ? whole_number(met, bound) : Numbers{met};
  }

  DType with_literals(DType partner, const Numbers& literals) const {
    if (is_complex(literals.dtype) && partner < DType::Complex64)
      return complex_of(is_whole(partner) ? precision_ : partner);
    if (!is_whole(partner)) return partner;
    if (literals.dtype == DType::Float64) return precision_;
    const bool counts_as_integer =
        literals.bound >= kSmallInteger || (partner == DType::Bool && literals.dtype == DType::Int64);
    return counts_as_integer ? *promote(partner, integer_holding(literals.bound)) : partner;
  }

  /// The result of a division or a real function.
  Numbers fractional(const Numbers& operands) const {
    if (operands.literal && !is_complex(operands.dtype)) return converting(real_literal());
    if (operands.literal) return converting(operands);
    return converting({is_whole(operands.dtype) ? precision_ : operands.dtype});
  }

  static Numbers magnitude(Numbers operand) {
    operand = converting(operand);
    operand.dtype = real_part(operand.dtype);
    return operand;
  }

  /// A literal that has to stand on its own takes a dtype.
  Numbers varying(const Numbers& value) const {
    if (!value.literal) return value;
    if (value.untyped) return whole_number(integer_holding(value.bound), value.bound);
    if (is_complex(value.dtype)) return {complex_of(precision_)};
    return {is_real(value.dtype) ? precision_ : value.dtype};
  }

  /// A value in memory. There an untyped one is a real: it may be interpolated, or be the infinity that is
  /// the least of no values.
  Numbers held(const Numbers& value) const {
    return value.untyped && !value.count ? Numbers{precision_} : varying(value);
  }

  void check_condition(const Node& n, int a) const {
    if (fact(a)->dtype == DType::Bool) return;
    needs(operation(n.expr), "a bool", a,
          "compare it with something, as in " + abbreviate(not_equal(node(a).expr, 0)));
  }

  void check_not_complex(const Node& n, int a) const {
    if (!is_complex(fact(a)->dtype)) return;
    needs(operation(n.expr), "real numbers", a, "use its magnitude, " + abbreviate(abs(node(a).expr)));
  }

  std::string wording(int i) const override {
    const Numbers& value = *fact(i);
    if (!value.literal || value.dtype == DType::Bool) return to_string(value.dtype);
    if (is_complex(value.dtype)) return "a complex literal";
    return value.dtype == DType::Int64 ? "an integer literal" : "a real literal";
  }

  DType precision_;
  const Facts<Shape>& shapes_;
};

}  // namespace

std::vector<std::optional<Numbers>> infer_dtypes(const Network& network,
                                                 const std::vector<std::optional<Shape>>& shapes) {
  const TypeContext& context = network.context();
  std::vector precisions{context.precision.value_or(DType::Float64)};
  if (!context.precision && !context.complete) precisions.push_back(DType::Float32);
  return solve_for_any<DTypeRules>(network, precisions, shapes);
}

}  // namespace opflow::typing
