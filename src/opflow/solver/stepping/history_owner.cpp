#include <opflow/solver/stepping/history_owner.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/expr/graph.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/stepping/integrator.hpp>

namespace opflow {
namespace {

// In the history: fingerprints of what it was made for, and of the operator that the state has been through.
constexpr const char* kOwner = "method";
constexpr const char* kAfterStage = "after stage";

/// With the boundary conditions, which the text of an expression leaves out.
std::string describe(const NamedExprs& results) {
  std::string text;
  for (const auto& [name, e] : results) text += fmt::format("{} = {}\n", name, to_string(e));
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

/// A whole number that a double holds exactly. Checkpoints store it, so it is FNV-1a and not std::hash, which
/// differs between libraries.
double fingerprint(const std::string& text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  return static_cast<double>(hash % (std::uint64_t{1} << 53));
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

}  // namespace

HistoryOwner::HistoryOwner(const Method& method, const PackedEquation& equation, const Operator& rates) {
  if (const std::optional<Operator>& after_stage = method.impl().after_stage)
    after_stage_ = fingerprint(describe(after_stage->results()));
  const NamedExprs by_field = equation.packing().rates_by_field(rates);
  rates_ = values_of(by_field);
  description_ =
      fmt::format("{} {} {} {} {} {}", method.name(), method.impl().details, equation.is_adaptive(),
                  after_stage_.value_or(0), to_string(equation.packing().type()), describe(by_field));
  inputs_ = input_names(rates_);
}

bool HistoryOwner::needs_after_stage(const State& state) const {
  return after_stage_ && !bears(StateAccess::history(state), kAfterStage, *after_stage_);
}

void HistoryOwner::adopt(State& state, const Fields& arguments, bool trusts_arrays) const {
  Fields& history = StateAccess::history(state);
  std::shared_ptr<const HistoryOrigin>& origin = StateAccess::origin(state);
  const bool is_same_origin =
      origin ? origin->rates == rates_ && agree_where_shared(origin->arguments, arguments) : trusts_arrays;
  const double owner = fingerprint(description_ + describe(inputs_, arguments));
  if (!is_same_origin || !bears(history, kOwner, owner)) history = {{kOwner, owner}};
  if (after_stage_) history.insert_or_assign(kAfterStage, *after_stage_);
  origin = std::make_shared<const HistoryOrigin>(HistoryOrigin{rates_, arguments});
}

}  // namespace opflow
