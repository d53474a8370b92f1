#include <opflow/solver/stepping/history_owner.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/fingerprint.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/integrator.hpp>

namespace opflow {
namespace {

// In the history: fingerprints of what it was made for, and of the operator that the state has been through.
constexpr const char* kOwner = "method";
constexpr const char* kAfterStage = "after stage";
// Only in a checkpoint: a fingerprint of the origin, and the earlier of the two times that it was taken at.
constexpr const char* kSavedOrigin = "surroundings";
constexpr const char* kSampleTime = "sample time";

/// Checkpoints know three operations by formulas: the height ratio as the dimension, the penalty's volume as
/// the element's, and a tangent along a path as a difference. They leave out the skew form, which follows
/// from the usual one and the mesh.
Expr as_stored(const Expr& e) {
  if (applies(e, Function::Where) && e.operand(0).op() == Op::SumsByParts) return e.operand(1);
  if (e.op() == Op::HeightRatio) return dot(1 + 0 * normal(), 1 + 0 * normal());
  if (e.op() == Op::PenaltyVolume) return element_volume();
  if (e.op() != Op::Tangent || e.operand(1).op() != Op::Perturbation) return e;
  const auto at = [&](const Expr& s) {
    return rewrite_bottom_up(e.operands().first(1),
                             [&](const Expr& a) { return a == e.operand(1) ? s : a; })[0];
  };
  return at(1) - at(0);
}

/// With the boundary conditions, which the text of an expression leaves out.
std::string describe(const NamedExprs& results) {
  std::string text;
  for (const auto& [name, e] : results)
    text += fmt::format("{} = {}\n", name, to_string(rewrite_bottom_up({&e, 1}, as_stored)[0]));
  for (const Expr& e : postorder(values_of(results))) {
    if (e.op() != Op::Boundaries) continue;
    for (const Expr& condition : e.operands()) {
      text += fmt::format("on {}\n", condition.attribute().name());
      for (const Expr& state : condition.operands())
        text += fmt::format("{} = {}\n", state.attribute().name(), to_string(state.operand(0)));
    }
  }
  return text;
}

bool is_number(const Field& argument) { return !argument.type().dtype; }

/// The values of those of `inputs` that are numbers.
std::string describe(const std::vector<std::string>& inputs, const Fields& arguments) {
  std::string text;
  for (const std::string& name : inputs)
    if (const auto argument = arguments.find(name);
        argument != arguments.end() && is_number(argument->second))
      text += fmt::format("{} = {}\n", name, argument->second.value());
  return text;
}

bool bears(const Fields& history, const char* mark, double value) {
  return history.contains(mark) && history.at(mark).values() == std::vector{value};
}

bool is_same_field(const Field& a, const Field& b) {
  return &a.impl() == &b.impl() || (is_number(a) && is_number(b) && a.value() == b.value());
}

/// An argument that only one of them has is none of the equation's.
bool agree_where_shared(const Fields& a, const Fields& b) {
  return std::ranges::all_of(a, [&](const auto& named) {
    return !b.contains(named.first) || is_same_field(named.second, b.at(named.first));
  });
}

bool calls_out(const NamedExprs& rates) {
  return std::ranges::any_of(postorder(values_of(rates)), [](const Expr& e) { return is_call(e.op()); });
}

/// What the text of the rates does not tell. A host function or a kernel is known only by what it gives, so
/// rates that call one are sampled: at the state's time, and at `earlier`.
std::string describe_values(const HistoryOrigin& origin, const State& state, double earlier) {
  const Mesh& mesh = state.discretization().mesh();
  std::string text;
  for (const std::string& name : input_names(values_of(origin.rates)))
    if (const auto given = origin.arguments.find(name);
        given != origin.arguments.end() && !is_number(given->second))
      text += fmt::format("{} = {}\n", name, fingerprint(given->second, mesh));
  if (!calls_out(origin.rates)) return text;

  const BoundOperator rates = StateAccess::bind(state, origin.rates, origin.arguments);
  for (const double time : {state.time(), earlier})
    for (const auto& [name, rate] :
         evaluate_once(rates, merged(StateAccess::arguments(state, origin.arguments), {{"t", time}})))
      text += fmt::format("rate of {} = {}\n", name, fingerprint(rate, mesh));
  return text;
}

/// A checkpoint fits any mesh with its elements, however they are glued and named.
std::string describe_groups(const Mesh& mesh) {
  const auto total = [&](std::int64_t own) { return sum_over_ranks(mesh.communicator(), own); };
  const auto is_open = [&](std::int64_t face) { return mesh.is_boundary(face); };
  std::string text = fmt::format("{} periodic\n", mesh.periodic_pairs());
  for (const auto& [name, faces] : mesh.boundaries())
    text += fmt::format("{}: {} faces\n", name, total(std::ranges::count_if(faces, is_open)));
  for (const auto& [name, elements] : mesh.regions())
    text += fmt::format("{}: {} elements\n", name, total(std::ssize(elements)));
  return text;
}

/// Takes the marks of history_to_save() out of the state, and tells whether `now` would have left the same.
bool matches_saved_origin(State& state, const HistoryOrigin& now) {
  Fields& history = StateAccess::history(state);
  const auto mark = history.extract(kSavedOrigin), time = history.extract(kSampleTime);
  const std::string values = describe_values(now, state, time ? time.mapped().value() : state.time());
  if (!mark) return values.empty();  // Release 0.1 left none.
  return mark.mapped().value() == fingerprint(values + describe_groups(state.discretization().mesh()));
}

}  // namespace

Fields history_to_save(State state) {
  Fields history = StateAccess::history(state);
  const HistoryOrigin* origin = StateAccess::origin(state).get();
  if (!origin || history.empty()) return history;
  const auto steps = static_cast<double>(std::max<std::int64_t>(state.step() - origin->step, 1));
  const double step_before = state.time() - (state.time() - origin->time) / steps;
  if (calls_out(origin->rates)) history.emplace(kSampleTime, step_before);
  const std::string values = describe_values(*origin, state, step_before);
  history.emplace(kSavedOrigin, fingerprint(values + describe_groups(state.discretization().mesh())));
  return history;
}

HistoryOwner::HistoryOwner(const Method& method, const PackedEquation& equation, const Operator& rates) {
  if (const std::optional<Operator>& after_stage = method.impl().after_stage)
    after_stage_ = fingerprint(describe(after_stage->results()));
  rates_ = equation.packing().rates_by_field(rates);
  description_ =
      fmt::format("{} {} {} {} {} {}", method.name(), method.impl().details, equation.is_adaptive(),
                  after_stage_.value_or(0), to_string(equation.packing().type()), describe(rates_));
  inputs_ = input_names(values_of(rates_));
}

bool HistoryOwner::needs_after_stage(const State& state) const {
  return after_stage_ && !bears(StateAccess::history(state), kAfterStage, *after_stage_);
}

void HistoryOwner::adopt(State& state, const Fields& arguments) const {
  Fields& history = StateAccess::history(state);
  std::shared_ptr<const HistoryOrigin>& origin = StateAccess::origin(state);
  const HistoryOrigin now{rates_, arguments, state.time(), state.step()};
  const double owner = fingerprint(description_ + describe(inputs_, arguments));
  const bool is_ours = bears(history, kOwner, owner) &&
                       (origin ? origin->rates == rates_ && agree_where_shared(origin->arguments, arguments)
                               : matches_saved_origin(state, now));
  if (!is_ours) history = {{kOwner, owner}};
  if (after_stage_) history.insert_or_assign(kAfterStage, *after_stage_);
  origin = std::make_shared<const HistoryOrigin>(now);
}

void HistoryOwner::forget(State& state) {
  std::erase_if(StateAccess::history(state),
                [](const auto& entry) { return entry.first != kOwner && entry.first != kAfterStage; });
}

}  // namespace opflow
