#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/packing.hpp>
#include <opflow/solver/require_real.hpp>
#include <opflow/solver/routine.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/time_averages.hpp>

namespace opflow {
namespace {

void check_not_given(const std::string& name, const Fields& arguments) {
  if (arguments.contains(name))
    throw InputError(fmt::format("argument '{}'", name), "the state has a value of this name",
                     "rename the argument, or leave it out");
}

void check_start(const NamedExprs& initial, double time) {
  if (initial.empty())
    throw InputError("State", "there are no fields", "give at least one name with its initial value");
  if (std::ranges::count(initial, "t", &NamedExprs::value_type::first) > 0)
    throw InputError("State", "a field is called 't', which is the time", "rename it");
  if (std::ranges::count(initial, "", &NamedExprs::value_type::first) > 0)
    throw InputError("State", "a field has no name", "give it one");
  if (!std::isfinite(time))
    throw InputError("State", fmt::format("the time is {}", time), "give a finite number");
}

/// Computes the packed values of a state, and checks them. `origin` names their expressions in the hint.
Field computed(const State& state, const Expr& packed, const Fields& arguments, std::string_view origin) {
  const Fields results =
      evaluate_once(bind_template({{"state", packed}, {"finite", StateAccess::finite_flags(packed)}},
                                  state.discretization()),
                    arguments);
  StateAccess::check_finite(
      Packing(state).fields(), results.at("finite"), state.step(), state.time(),
      fmt::format("look in {} for a division by zero, or a root or logarithm of a negative number", origin));
  return results.at("state");
}

}  // namespace

State::State(const Discretization& dg, const NamedExprs& initial, const Fields& arguments, double time)
    : dg_(dg), time_(time) {
  check_start(initial, time);
  check_not_given("t", arguments);
  const Fields given = merged(arguments, {{"t", time}});
  const Operator checked(initial);
  NamedExprs values;
  for (const auto& [name, e] : checked.results()) values.emplace_back(name, volume_value(e));
  const Types types = infer_types(values, type_context(dg, given));
  for (const auto& [name, e] : values) {
    fields_.emplace_back(name, *types.at(e).type.shape);
    if (is_complex(*types.at(e).type.dtype)) complex_fields_.insert(name);
  }
  packed_ = computed(*this, Packing(*this).pack(values), given, "the initial value");
}

Field State::operator[](const std::string& name) const {
  if (const Fields means = averages(); means.contains(name)) return means.at(name);
  if (const std::vector<std::string> names = Packing(*this).names(); std::ranges::count(names, name) == 0)
    throw InputError("State", fmt::format("there is no field '{}'", name), suggest(name, names));
  return evaluate(Operator({{name, input(name)}})).at(name);
}

Fields State::evaluate(const Operator& op, const Fields& arguments) const {
  return evaluate_once(StateAccess::bind(*this, op.results(), arguments),
                       StateAccess::arguments(*this, arguments));
}

Field State::evaluate(const Expr& e, const Fields& arguments) const {
  return evaluate(Operator{{"result", e}}, arguments).at("result");
}

void State::assign(const Operator& values, const Fields& arguments) {
  const Packing packing(*this);
  const NamedExprs all =
      packing.by_field(values, "a value", [](const std::string& field) { return input(field); });
  require_real(all, StateAccess::check(*this, all, arguments), "the value of", complex_fields_);
  packed_ = computed(*this, packing.apply(all, StateAccess::packed_input(), t()),
                     StateAccess::arguments(*this, arguments), "the assigned value");
  history_.clear();
}

void State::keep_averages(const Averaging& averaging, const Fields& arguments) {
  averages_ = averaging.fields.empty() ? nullptr : TimeAverages::of(*this, averaging, arguments);
}

Fields State::averages() const {
  Fields all;
  if (averages_)
    for (const RunningMean& running : averages_->means()) all.emplace(running.name, running.mean);
  return all;
}

Expr StateAccess::packed_input() { return input(kPacked); }

Types StateAccess::check(const State& state, const NamedExprs& results, const Fields& arguments) {
  const DType precision = state.dg_.precision();
  TypeContext context = type_context(state.dg_, arguments);
  check_not_given("t", arguments);
  context.arguments["t"] = {Type(precision, Domain::scalar(), Shape{}), "the state's time"};
  for (const auto& [name, shape] : state.fields_) {
    check_not_given(name, arguments);
    const DType dtype = state.complex_fields_.contains(name) ? complex_of(precision) : precision;
    context.arguments[name] = {Type(dtype, Domain::volume(), shape),
                               fmt::format("the state's field '{}'", name)};
  }
  for (const auto& [name, mean] : state.averages()) {
    check_not_given(name, arguments);
    context.arguments[name] = {mean.type(), fmt::format("the state's average '{}'", name)};
  }
  return infer_types(results, context);
}

BoundOperator StateAccess::bind(const State& state, const NamedExprs& results, const Fields& arguments) {
  check(state, results, arguments);
  return bind_template(Packing(state).over(results, packed_input(), t()), state.dg_);
}

Fields StateAccess::arguments(const State& state, Fields others) {
  others.emplace(kPacked, state.packed_);
  others.emplace("t", state.time_);
  others.merge(state.averages());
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
  throw RunError(step_text(step, time),
                 fmt::format("there is a NaN or an infinity in the field{} {}", broken.size() == 1 ? "" : "s",
                             quoted_list(broken)),
                 hint);
}

void StateAccess::advance(State& state, Field packed, double time) {
  state.packed_ = std::move(packed);
  state.time_ = time;
  ++state.step_;
}

}  // namespace opflow
