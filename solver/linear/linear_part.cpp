#include <opflow/solver/linear/linear_part.hpp>

#include <algorithm>
#include <unordered_map>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>

namespace opflow {
namespace {

bool crosses_faces(Op op) { return op == Op::Exterior || op == Op::Jump || op == Op::Avg; }

/// Such a product takes only its type from the other factor.
bool has_zero_factor(const Expr& e) {
  return e.op() == Op::Pointwise && e.attribute() == Attribute(Function::Multiply) && e.operand(0) == Expr(0);
}

/// How an operation depends on its operands.
enum class Form : std::uint8_t {
  Sum,      ///< Linear in all together.
  Product,  ///< Linear in each, while the others are constant.
  First,    ///< Linear in the first; the others must be constant.
  Choice,   ///< Linear in all but the first, which must be constant.
  Nonlinear,
};

Form form_of(Function function) {
  switch (function) {
    case Function::Negate:
    case Function::Add:
    case Function::Subtract: return Form::Sum;
    case Function::Multiply: return Form::Product;
    case Function::Divide: return Form::First;
    case Function::Where: return Form::Choice;
    default: return Form::Nonlinear;
  }
}

/// What is not listed is nonlinear, so that a new operation is refused and not solved wrongly.
Form form_of(const Expr& e) {
  if (is_volume_op(e.op()) || is_face_op(e.op())) return Form::First;
  if (is_product_op(e.op())) return Form::Product;
  switch (e.op()) {
    case Op::Pointwise: return form_of(e.attribute().as<Function>());
    case Op::Cast: return *e.attribute().as<Type>().dtype >= DType::Float32 ? Form::First : Form::Nonlinear;
    case Op::Stack: return Form::Sum;
    case Op::Call:
    case Op::HostCall: return Form::Product;
    case Op::Annotate:
    case Op::Index:
    case Op::Transpose:
    case Op::Trace:
    case Op::OnQuadrature:
    case Op::ElementIntegral:
    case Op::ElementSum:
    case Op::NodalValues:
    case Op::Integral:
    case Op::Probe:
    case Op::Sum:
    case Op::Keep:
    case Op::Store:
    case Op::Field:
    case Op::Expect: return Form::First;
    default: return Form::Nonlinear;
  }
}

class Linearization {
 public:
  Linearization(const std::vector<std::string>& unknowns, std::string_view fix)
      : unknowns_(unknowns), fix_(fix) {}

  void visit(const Expr& e) {
    if (e.op() == Op::Input && is_unknown(e)) parts_.emplace(e, e);
    if (e.op() == Op::State && varies(e.operand(0)) && !is_unknown(e)) refuse(e.operand(0));
    if (!is_value(e.op()) || e.op() == Op::Covered || has_zero_factor(e)) return;

    // The second operand of these only describes the first.
    const bool is_described = e.op() == Op::Expect || crosses_faces(e.op());
    const auto operands = is_described ? e.operands().first(1) : e.operands();
    const auto varying =
        std::ranges::count_if(operands, [&](const Expr& operand) { return varies(operand); });
    if (varying == 0) return;
    if (e.op() == Op::Call)
      if (const auto* callable =
              dynamic_cast<const LinearCallable*>(e.attribute().as<Called>().callable.get()))
        return visit_call(e, *callable);
    const Form form = form_of(e);
    if (form == Form::Nonlinear || (form == Form::Choice && varies(operands[0])) ||
        ((form == Form::Product || form == Form::First) && varying > 1) ||
        (form == Form::First && !varies(operands[0])))
      refuse(e);

    std::vector<Expr> linear(e.operands().begin(), e.operands().end());
    for (std::size_t i = 0; i < operands.size(); ++i)
      if (varies(operands[i]) || form == Form::Sum || (form == Form::Choice && i > 0))
        linear[i] = part(operands[i]);
    if (crosses_faces(e.op())) linear[1] = homogeneous(e.operand(1));
    parts_.emplace(e, with_operands(e, std::move(linear)));
    if (e.op() == Op::Call || e.op() == Op::HostCall) calls_.push_back(parts_.at(e));
  }

  const std::vector<Expr>& calls() const { return calls_; }

  /// A zero factor removes its term, and keeps its type.
  Expr part(const Expr& e) const { return varies(e) ? parts_.at(e) : 0 * e; }

 private:
  static Expr with_operands(const Expr& e, std::vector<Expr> operands) {
    return {e.op(), std::move(operands), e.attribute(), e.place()};
  }

  void visit_call(const Expr& e, const LinearCallable& callable) {
    std::vector<Expr> arguments(e.operands().begin(), e.operands().end());
    for (int i = 0; i < std::ssize(arguments); ++i) {
      if (callable.is_linear_in(i))
        arguments[i] = part(arguments[i]);
      else if (varies(arguments[i]))
        refuse(e);
    }
    parts_.emplace(e, with_operands(e, std::move(arguments)));
  }

  bool varies(const Expr& e) const { return parts_.contains(e); }
  bool is_unknown(const Expr& named) const {
    return std::ranges::count(unknowns_, named.attribute().name()) > 0;
  }

  /// The same conditions without their data. The states of materials stay.
  Expr homogeneous(const Expr& boundaries) const {
    std::vector<Expr> conditions;
    for (const Expr& condition : boundaries.operands()) {
      std::vector<Expr> states;
      for (const Expr& state : condition.operands())
        states.push_back(is_unknown(state) ? with_operands(state, {part(state.operand(0))}) : state);
      conditions.push_back(with_operands(condition, std::move(states)));
    }
    return with_operands(boundaries, std::move(conditions));
  }

  [[noreturn]] void refuse(const Expr& e) const {
    throw InputError(nearest_place(e),
                     fmt::format("the operator must be linear in {}, but '{}' is nonlinear",
                                 quoted_list(unknowns_), abbreviate(e)),
                     fix_);
  }

  const std::vector<std::string>& unknowns_;
  std::string_view fix_;
  /// Of the nodes that an unknown is in.
  std::unordered_map<Expr, Expr> parts_;
  std::vector<Expr> calls_;
};

}  // namespace

LinearPart linear_part(const NamedExprs& results, const std::vector<std::string>& unknowns,
                       std::string_view fix) {
  Linearization linearization(unknowns, fix);
  for (const Expr& e : postorder(values_of(results))) linearization.visit(e);
  NamedExprs parts;
  for (const auto& [name, e] : results) parts.emplace_back(name, linearization.part(e));
  return {std::move(parts), linearization.calls()};
}

int stencil_depth(const NamedExprs& results) {
  std::unordered_map<Expr, int> depths;
  int deepest = 0;
  for (const Expr& e : postorder(values_of(results))) {
    int depth = 0;
    for (const Expr& operand : e.operands()) depth = std::max(depth, depths.at(operand));
    deepest = std::max(deepest, depths[e] = depth + (crosses_faces(e.op()) ? 1 : 0));
  }
  return deepest;
}

}  // namespace opflow
