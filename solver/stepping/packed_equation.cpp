#include <opflow/solver/stepping/packed_equation.hpp>

#include <algorithm>
#include <numeric>

#include <opflow/core/base/mapped.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/law_watch.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/tape/tape.hpp>

namespace opflow {
namespace {

constexpr const char* kRelativeTolerance = "(tolerance)";
constexpr const char* kAbsoluteTolerance = "(absolute tolerance)";

std::vector<int> originals_of(const Packing& packing, const Operator& rates) {
  std::vector<int> originals(packing.size());
  std::iota(originals.begin(), originals.end(), 0);
  if (!rates.law()) return originals;
  for (const auto& [name, shape] : packing.fields()) {
    if (std::ranges::count(rates.law()->model.symmetric, name) == 0) continue;
    int first = 0;
    while (packing.field_of(first) != name) ++first;
    const int rows = shape.extents.front();
    for (int i = 0; i < rows; ++i)
      for (int j = 0; j < i; ++j) originals[first + i * rows + j] = first + j * rows + i;
  }
  return originals;
}

}  // namespace

PackedEquation::PackedEquation(const State& state, const Operator& rates,
                               const std::optional<Operator>& after_stage, const StepSize& step_size,
                               const Fields& arguments, Tape* tape)
    : packing_(state), rates_(packing_.rates_by_field(rates)), arguments_(arguments), tape_(tape) {
  check_field_values(state, rates_, arguments, "the rate of");
  originals_ = originals_of(packing_, rates);
  if (after_stage) {
    after_stage_ = packing_.by_field(*after_stage, "an after_stage value",
                                     [](const std::string& field) { return input(field); });
    check_field_values(state, after_stage_, arguments, "after_stage of");
  }
  const auto* adaptive = std::get_if<AdaptiveStep>(&step_size);
  if (adaptive) tolerance_ = adaptive->tolerance;
  if (adaptive && adaptive->absolute_tolerance) {
    arguments_.emplace(kRelativeTolerance, adaptive->tolerance);
    arguments_.emplace(kAbsoluteTolerance, *adaptive->absolute_tolerance);
  }
}

Expr PackedEquation::stored_once(const Expr& q, const std::string& name) const {
  std::vector<Expr> distinct;
  std::vector<int> places;
  for (int entry = 0; entry < std::ssize(originals_); ++entry) {
    const bool is_original = originals_[entry] == entry;
    places.push_back(is_original ? static_cast<int>(distinct.size()) : places[originals_[entry]]);
    if (is_original) distinct.push_back(q[entry]);
  }
  if (distinct.size() == places.size()) return stored(q, name);
  const Expr held = stored(stack(distinct), name);
  return stack(mapped(places, [&](int place) { return held[place]; }));
}

Expr PackedEquation::after_stage(const Expr& q, const Expr& time) const {
  return has_after_stage() ? stored(packing_.apply(after_stage_, q, time), "after stage") : q;
}

Expr PackedEquation::error(const Expr& change, const Expr& start, const Expr& end) const {
  // Unlike a mean, a maximum does not let a large mesh hide a local error, or depend on the order of terms.
  const Expr unit = arguments_.contains(kAbsoluteTolerance)
                        ? input(kAbsoluteTolerance) + input(kRelativeTolerance) * max(abs(start), abs(end))
                        : 1;
  return maximum(stack({abs(change) / unit, abs(end)}));
}

Routine PackedEquation::routine(NamedExprs results, Fields inputs, Routine::Runs runs) const {
  return {std::move(results), packing_.discretization(),
          merged(given(arguments_, packing_.placeholder(), 0, 0), std::move(inputs)), runs};
}

Fields PackedEquation::given(Fields arguments, const Field& packed, double time, double dt) {
  arguments.insert({{StateAccess::kPacked, packed}, {"t", time}, {kStepSize, dt}});
  return arguments;
}

std::vector<std::string> PackedEquation::variables() const {
  std::vector<std::string> names = tape_->controls();
  names.emplace_back(StateAccess::kPacked);
  return names;
}

TapedRoutine PackedEquation::taped(NamedExprs results, const Fields& inputs,
                                   const std::vector<StageValue>& stages, Routine::Runs runs) const {
  if (!tape_) return TapedRoutine(routine(std::move(results), inputs, runs));
  std::vector<std::string> varying = variables();
  for (const auto& [name, value] : inputs)
    if (value.type().dtype) varying.push_back(name);
  return {results, packing_.discretization(), merged(given(arguments_, packing_.placeholder(), 0, 0), inputs),
          varying, stages};
}

void PackedEquation::record(Invocations invocations) const {
  if (tape_) tape_->add(std::move(invocations));
}

Expr StepTemplate::start() { return StateAccess::packed_input(); }
Expr StepTemplate::dt() { return input(PackedEquation::kStepSize); }

Expr StepTemplate::rate(const Expr& q, double c) {
  ++stage_;
  stages_.push_back({equation_.rate(q, t() + coefficient("c", c) * dt()), q});
  return stages_.back().value;
}

Expr StepTemplate::finish_stage(const Expr& q, double c) {
  Expr held = store("q", q);
  if (!equation_.has_after_stage()) return held;
  stages_.push_back({equation_.after_stage(held, t() + coefficient("end", c) * dt()), held});
  return stages_.back().value;
}

Expr StepTemplate::coefficient(const std::string& name, double value) {
  return input(coefficients_.emplace(numbered(name, stage_), value).first->first);
}

Expr StepTemplate::store(const std::string& name, const Expr& value) const {
  return equation_.stored_once(value, name + std::to_string(stage_));
}

TapedRoutine StepTemplate::routine(const Expr& end, NamedExprs more, const Fields& inputs) const {
  more.insert(more.begin(), {{"state", end}, {"finite", StateAccess::finite_flags(end)}});
  return equation_.taped(std::move(more), merged(inputs, coefficients_), stages_);
}

}  // namespace opflow
