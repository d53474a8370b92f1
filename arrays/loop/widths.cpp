#include <opflow/arrays/loop/widths.hpp>

#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include <opflow/arrays/loop/wide_integers.hpp>

namespace opflow::loop {
namespace {

/// The bound of what is no arithmetic on indices: of data, and of real numbers.
constexpr double kNone = NAN;
/// A running float32 total of more terms may err by a thousandth, and at 2^24 it stops growing.
constexpr double kMostNarrowTerms = 0x1p16;
/// A bound reaches a statement that comes before its source in the next pass.
constexpr int kPasses = 3;

double larger_bound(double a, double b) { return std::isnan(a + b) ? kNone : std::max(a, b); }

double pointwise_bound(const Expr& e, double a, double b, double c) {
  using enum Function;
  switch (const auto f = e.attribute().as<Function>()) {
    case Negate:
    case Abs:
    case Floor:
    case Ceil: return a;
    case Add:
    case Subtract: return a + b;
    case Multiply: return a * b;
    case FloorDivide:
      return std::isnan(b) ? kNone : std::ceil(a / (literal_integer(e.operand(1)) ? std::max(b, 1.0) : 1));
    case Modulo: return std::isnan(a) ? kNone : b;
    case Power: return literal_integer(e.operand(1)) >= 0 ? std::pow(a, b) : kNone;
    case Min:
    case Max: return larger_bound(a, b);
    case Where: return larger_bound(b, c);
    default: return is_predicate(f) || is_logical(f) || f == Sign ? 1 : kNone;
  }
}

/// Whether the statement computes its variable's new value from an old one, by arithmetic.
bool grows_from_itself(const Statement& statement) {
  std::unordered_map<Expr, bool> is_own;
  bool grows = false;
  for (const Expr& e : nodes_of(statement.value)) {
    const bool inherits = std::ranges::any_of(e.operands(), [&](const Expr& a) { return is_own.at(a); });
    is_own[e] = is_load(e) ? name_of(e) == name_of(statement.target) : inherits;
    grows |= inherits && can_wrap(e);
  }
  return grows;
}

class BoundsWalk {
 public:
  BoundsWalk(const Nest& nest, const DTypes& given, const Bounds& bounds) : nest_(nest), bounds_(bounds) {
    for (const Variable& variable : nest.variables)
      if (variable.dtype || (given.contains(variable.name) && !bounds.contains(variable.name)))
        bounds_[variable.name] = kNone;
    for (int pass = 0; pass < kPasses; ++pass) {
      Bounds written;
      largest_ = 0;
      for (const auto& [name, bound] : bounds)
        if (!nest.find(name)) largest_ = std::max(largest_, bound);
      for (std::size_t i = 0; i < nest.statements.size(); ++i)
        if (!nest.statements[i].is_barrier()) visit(i, written[name_of(nest.statements[i].target)]);
    }
  }

  Widths widths() const {
    return {largest_ <= INT32_MAX ? DType::Int32
            : largest_ < 0x1p63   ? DType::Int64
                                  : DType::Float64,
            has_long_sums_};
  }

 private:
  /// `held` bounds what this pass has written to the statement's variable.
  void visit(std::size_t position, double& held) {
    const Statement& statement = nest_.statements[position];
    for (const Expr& condition : statement.conditions) bound_of(condition, statement, held);
    const std::string& name = name_of(statement.target);
    if (statement.is_neutral) held = std::max(held, 1.0);
    double value = statement.is_neutral ? held : bound_of(statement.value, statement, held);
    if (has(nodes_of(statement.value), statement.target) && grows_from_itself(statement)) {
      // So many updates, each of which multiplies by a factor and adds a term.
      const double updates = updates_by(position), term = bound_of(statement.value, statement, 0),
                   factor = bound_of(statement.value, statement, 1) - term;
      if (factor > 0 && held + term > 0)
        value = (held + updates * term) * std::pow(std::max(factor, 1.0), updates);
      largest_ = std::fmax(largest_, value);
      has_long_sums_ |= nest_.at(name).is_temporary && updates > kMostNarrowTerms;
    }
    held = larger_bound(held, value);
    double& known = bounds_[name];
    known = larger_bound(known, held);
  }

  /// Of one entry, until another statement starts it anew.
  double updates_by(std::size_t position) const {
    const Statement& statement = nest_.statements[position];
    std::size_t outer = 0;
    for (std::size_t i = 0; i < position; ++i)
      if (const Statement& other = nest_.statements[i];
          other.writes(name_of(statement.target)) && !grows_from_itself(other))
        outer = nest_.shared_loops(i, position);
    Names loops = indices_of(std::span(statement.loops).subspan(outer));
    if (!is_indirect(statement.target))
      std::erase_if(loops,
                    [&](const std::string& index) { return has(integers_in(statement.target), index); });
    double updates = 1;
    for (const std::string& index : loops) updates *= bound_on(index) + 1;
    return updates;
  }

  double bound_on(const std::string& name) const { return bounds_.contains(name) ? bounds_.at(name) : 0; }

  /// `own` stands for the statement's variable.
  double bound_of(const Expr& root, const Statement& statement, double own) {
    const std::string& target = name_of(statement.target);
    if (std::isnan(bound_on(target))) own = kNone;
    std::unordered_map<Expr, double> found;
    // Literals alone take whatever width they need.
    std::unordered_set<Expr> literals;
    for (const Expr& e : nodes_of(root)) {
      const auto operand = [&](std::size_t i) {
        return i < e.operands().size() ? found.at(e.operand(i)) : 0;
      };
      double bound = kNone;
      if (is_load(e) || e.op() == Op::Input) {
        bound = name_of(e) == target ? own : bound_on(name_of(e));
      } else if (const auto value = literal_integer(bare(e))) {
        bound = std::abs(static_cast<double>(*value));
      } else if (e.op() == Op::Pointwise) {
        bound = pointwise_bound(e, operand(0), operand(1), operand(2));
      } else if (is_tensor_op(e.op()) && e.op() != Op::Length) {
        // A stack's is the sum of its entries', which bounds traces and inner products too.
        bound = is_product_op(e.op()) ? operand(0) * operand(1) : 0;
        for (std::size_t i = 0; i < e.operands().size() && !is_product_op(e.op()); ++i) bound += operand(i);
      }
      found[e] = bound;
      const auto is_literal = [&](const Expr& a) { return literals.contains(a); };
      if (e.op() == Op::Literal || (e.op() == Op::Pointwise && std::ranges::all_of(e.operands(), is_literal)))
        literals.insert(e);
      else if (can_wrap(e))
        largest_ = std::fmax(largest_, bound);
    }
    return found.at(root);
  }

  const Nest& nest_;
  /// Also of variables.
  Bounds bounds_;
  double largest_ = 0;
  bool has_long_sums_ = false;
};

}  // namespace

void find_running_values(Nest& nest) {
  for (const Statement& statement : nest.statements) {
    if (statement.is_barrier() || !grows_from_itself(statement)) continue;
    const Expr& target = statement.target;
    const bool reads_others = std::ranges::any_of(
        nodes_of(statement.value), [&](const Expr& e) { return is_load(e, name_of(target)) && e != target; });
    const bool repeats =
        is_indirect(target) || std::ranges::any_of(statement.indices(), [&](const std::string& index) {
          return !has(integers_in(target), index);
        });
    // A count grows only as wide as the loops need.
    if ((reads_others || repeats) && statement.value != target + 1)
      nest.find(name_of(target))->is_running = true;
  }
}

Widths widths_for(const Nest& plain, const DTypes& given, const Bounds& bounds) {
  Widths widths = BoundsWalk(plain, given, bounds).widths();
  widths.has_long_sums &= precision_of(plain, given) == DType::Float32;
  return widths;
}

}  // namespace opflow::loop
