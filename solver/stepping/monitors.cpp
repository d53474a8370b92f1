#include <opflow/solver/stepping/monitors.hpp>

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/packing.hpp>
#include <opflow/solver/routine.hpp>
#include <opflow/solver/state_access.hpp>

namespace opflow {
namespace {

using Positions = std::vector<std::vector<std::size_t>>;

/// Entries of another dtype than the state's stay alone, and so keep all their digits.
Positions share_results(const std::vector<DType>& dtypes, DType precision) {
  constexpr std::size_t kMostInResult = 256;
  Positions shared, alone;
  for (std::size_t i = 0; i < dtypes.size(); ++i) {
    const bool shares = dtypes[i] == precision;
    if (shares && (shared.empty() || shared.back().size() == kMostInResult)) shared.emplace_back();
    (shares ? shared.back() : alone.emplace_back()).push_back(i);
  }
  shared.insert(shared.end(), alone.begin(), alone.end());
  return shared;
}

NamedExprs results_of(const std::vector<Expr>& all, const Positions& positions) {
  NamedExprs results;
  for (const std::vector<std::size_t>& held : positions) {
    const std::vector<Expr> entries = mapped(held, [&](std::size_t i) { return all[i]; });
    results.emplace_back(numbered("monitors", results.size()),
                         held.size() == 1 ? entries[0] : stack(entries));
  }
  return results;
}

}  // namespace

void check_monitor(const std::string& name, const Expr& monitor, const Type& type) {
  if (type.domain != Domain::scalar())
    throw TypeError(
        monitor.place(),
        fmt::format("the monitor '{}' must be one number or tensor, but it varies over the mesh", name),
        "reduce it with integral(), norm(), maximum() or minimum()");
}

std::vector<std::string> entry_names(const std::string& name, const Type& type) {
  std::vector<std::string> names{name};
  const auto add_axis = [&](int extent, const auto& label) {
    for (const std::string& stem : std::exchange(names, {}))
      for (int i = 0; i < extent; ++i) names.push_back(fmt::format("{}_{}", stem, label(i)));
  };
  for (const int extent : type.shape->extents) add_axis(extent, std::identity());
  if (is_complex(*type.dtype)) add_axis(2, [](int part) { return part == 0 ? "real" : "imag"; });
  return names;
}

NamedExprs entries_of(const std::string& name, const Expr& monitor, const Type& type) {
  const PlaceScope scope(nearest_place(monitor));
  const std::vector<std::string> names = entry_names(name, type);
  NamedExprs entries;
  for (const Expr& entry : real_entries(monitor, *type.shape, is_complex(*type.dtype)))
    entries.emplace_back(names[entries.size()], entry);
  return entries;
}

Monitors::Monitors(const NamedExprs& monitors, const State& state, const Fields& arguments) {
  const Types types = StateAccess::check(state, Operator(monitors).results(), arguments);
  std::vector<Expr> entries;
  std::vector<DType> dtypes;
  for (const auto& [name, e] : monitors) {
    const Type& type = types_.emplace_back(types.at(e).type);
    check_monitor(name, e, type);
    std::ranges::move(values_of(entries_of(name, e, type)), std::back_inserter(entries));
    dtypes.resize(entries.size(), real_part(*type.dtype));
  }
  count_ = entries.size();
  positions_ = share_results(dtypes, state.discretization().precision());
  bound_ = seldom(StateAccess::bind(state, results_of(entries, positions_), arguments));
  bound_->impl().specialize(StateAccess::arguments(state, arguments)).prepare(state.discretization());
}

Future Monitors::submit(const State& state, const Fields& arguments) const {
  return bound_->submit(StateAccess::arguments(state, arguments));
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
