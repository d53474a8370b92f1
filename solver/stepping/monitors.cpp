#include <opflow/solver/stepping/monitors.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/require_real.hpp>
#include <opflow/solver/routine.hpp>
#include <opflow/solver/state_access.hpp>

namespace opflow {
namespace {

using Positions = std::vector<std::vector<std::size_t>>;

/// Checks them. Those of another dtype than the state's stay alone, and so keep all their digits.
Positions share_results(const NamedExprs& monitors, const State& state, const Fields& arguments) {
  constexpr std::size_t kMostInResult = 256;
  const Types types = StateAccess::check(state, Operator(monitors).results(), arguments);
  require_real(monitors, types, "the monitor");
  Positions shared, alone;
  for (std::size_t i = 0; const auto& [name, e] : monitors) {
    check_monitor(name, e, types.at(e).type);
    const bool shares = types.at(e).type.dtype == state.discretization().precision();
    if (shares && (shared.empty() || shared.back().size() == kMostInResult)) shared.emplace_back();
    (shares ? shared.back() : alone.emplace_back()).push_back(i++);
  }
  shared.insert(shared.end(), alone.begin(), alone.end());
  return shared;
}

NamedExprs results_of(const NamedExprs& monitors, const Positions& positions) {
  NamedExprs results;
  for (const std::vector<std::size_t>& held : positions) {
    const std::vector<Expr> entries = mapped(held, [&](std::size_t i) { return monitors[i].second; });
    results.emplace_back(numbered("monitors", results.size()),
                         held.size() == 1 ? entries[0] : stack(entries));
  }
  return results;
}

}  // namespace

void check_monitor(const std::string& name, const Expr& monitor, const Type& type) {
  const auto refuse = [&](std::string_view fault, std::string_view fix) {
    throw TypeError(monitor.place(), fmt::format("the monitor '{}' must be one number, but {}", name, fault),
                    fix);
  };
  if (type.domain != Domain::scalar())
    refuse("it varies over the mesh", "reduce it with integral(), norm(), maximum() or minimum()");
  if (type.shape != Shape{})
    refuse("it has several components",
           "give each component a monitor of its own, picking it with [0], [1] and so on");
}

Monitors::Monitors(const NamedExprs& monitors, const State& state, const Fields& arguments)
    : positions_(share_results(monitors, state, arguments)),
      count_(monitors.size()),
      bound_(seldom(StateAccess::bind(state, results_of(monitors, positions_), arguments))) {
  bound_.impl().specialize(StateAccess::arguments(state, arguments)).prepare(state.discretization());
}

Future Monitors::submit(const State& state, const Fields& arguments) const {
  return bound_.submit(StateAccess::arguments(state, arguments));
}

std::vector<double> Monitors::values(const Future& submitted) const {
  std::vector<double> all(count_);
  for (std::size_t result = 0; result < positions_.size(); ++result) {
    const std::vector<double> held = submitted[numbered("monitors", result)].values();
    for (std::size_t k = 0; k < held.size(); ++k) all[positions_[result][k]] = held[k];
  }
  return all;
}

}  // namespace opflow
