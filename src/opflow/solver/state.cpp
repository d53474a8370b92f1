#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/expr/op.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/packing.hpp>
#include <opflow/solver/require_real.hpp>
#include <opflow/solver/state_access.hpp>

namespace opflow {
namespace {

void check_not_given(const std::string& name, const Fields& arguments) {
  if (arguments.contains(name))
    throw InputError(complaint(fmt::format("argument '{}'", name), "the state has a value of this name",
                               "rename the argument, or leave it out"));
}

}  // namespace

State::State(const Discretization& dg, const NamedExprs& initial, const Fields& arguments, double time)
    : dg_(dg), time_(time) {
  if (initial.empty())
    throw InputError(
        complaint("State", "there are no fields", "give at least one name with its initial value"));
  Fields given = arguments;
  given.insert_or_assign("t", time);
  const Operator checked(initial);
  NamedExprs values;
  for (const auto& [name, e] : checked.results())
    values.emplace_back(name, Expr(Op::Expect, {e, e}, Role::Value, e.place()));
  const Types types = infer_types(values, type_context(dg, given));
  require_real(values, types, "the initial value of");
  for (const auto& [name, e] : values) fields_.emplace_back(name, *types.at(e).type.shape);
  const Expr packed = StateAccess::pack(*this, values);
  const Fields results = evaluate_once(
      bind_template({{"state", packed}, {"finite", StateAccess::finite_flags(packed)}}, dg), given);
  StateAccess::check_finite(
      fields_, results.at("finite"), 0, time,
      "look in the initial value for a division by zero, or a root or logarithm of a negative number");
  packed_ = results.at("state");
}

Field State::operator[](const std::string& name) const {
  return evaluate(Operator({{name, input(name)}})).at(name);
}

Fields State::evaluate(const Operator& op, const Fields& arguments) const {
  return evaluate_once(StateAccess::bind(*this, op.results(), arguments),
                       StateAccess::arguments(*this, arguments));
}

Expr StateAccess::packed_input() { return input(kPacked); }

Expr StateAccess::pack(const State& state, const NamedExprs& values) { return Packing(state).pack(values); }

NamedExprs StateAccess::over(const State& state, const NamedExprs& results, const Expr& packed,
                             const Expr& time) {
  return Packing(state).over(results, packed, time);
}

Types StateAccess::check(const State& state, const NamedExprs& results, const Fields& arguments) {
  const DType precision = state.dg_.precision();
  TypeContext context = type_context(state.dg_, arguments);
  check_not_given("t", arguments);
  context.arguments["t"] = {Type(precision, Domain::scalar(), Shape{}), "the state's time"};
  for (const auto& [name, shape] : state.fields_) {
    check_not_given(name, arguments);
    context.arguments[name] = {Type(precision, Domain::volume(), shape),
                               fmt::format("the state's field '{}'", name)};
  }
  return infer_types(results, context);
}

BoundOperator StateAccess::bind(const State& state, const NamedExprs& results, const Fields& arguments) {
  check(state, results, arguments);
  return bind_template(over(state, results, packed_input(), t()), state.dg_);
}

Fields StateAccess::arguments(const State& state, Fields others) {
  others.emplace(kPacked, state.packed_);
  others.emplace("t", state.time_);
  return others;
}

Expr StateAccess::finite_flags(const Expr& packed) { return all(isfinite(packed)); }

void StateAccess::check_finite(const std::vector<std::pair<std::string, Shape>>& fields, const Field& flags,
                               std::int64_t step, double time, std::string_view hint) {
  const std::vector<double> finite = flags.values();
  std::vector<std::string> broken;
  auto entry = finite.begin();
  for (const auto& [name, shape] : fields) {
    if (std::count(entry, entry + shape.size(), 0.0) > 0) broken.push_back(name);
    entry += shape.size();
  }
  if (broken.empty()) return;
  throw RunError(
      complaint(fmt::format("step {}, t = {:g}", step, time),
                fmt::format("there is a NaN or an infinity in the field{} {}", broken.size() == 1 ? "" : "s",
                            quoted_list(broken)),
                hint.empty() ? "take a smaller step, and check the boundary states and the fluxes" : hint));
}

void StateAccess::advance(State& state, Field packed, double time) {
  state.packed_ = std::move(packed);
  state.time_ = time;
  ++state.step_;
}

}  // namespace opflow
