#include <opflow/solver/law_watch.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/face_conditions.hpp>
#include <opflow/solver/laws/plain_values.hpp>
#include <opflow/solver/mesh_arrays.hpp>
#include <opflow/solver/require_real.hpp>
#include <opflow/solver/routine.hpp>
#include <opflow/solver/state_access.hpp>
#include <opflow/solver/two_point_trials.hpp>

namespace opflow {
namespace {

// Steps between checks, which then cost about a hundredth of the run. That of a system is the dearer one.
constexpr int kCoefficientInterval = 1000, kScalarInterval = 16, kSystemInterval = 64;
/// For the last check of a run, so that a loop of single steps does not pay for one each time.
constexpr int kLeastInterval = 4;

}  // namespace

void check_field_values(const State& state, const NamedExprs& values, const Fields& arguments,
                        std::string_view what) {
  const Types types = StateAccess::check(state, values, arguments);
  require_real(values, types, what, state.complex_fields());
  refuse_scalars_for_tensors(values, types);
}

void check_law(const Operator& rates, const Mesh& mesh, Regime regime) {
  if (!rates.law() || rates.law()->boundaries.expr().operands().empty()) return;
  const ConservationLaw& law = *rates.law();
  if (std::ranges::count(postorder(values_of(rates.results())), Op::Condition, &Expr::op) == 0)
    check_against_mesh({{"exterior", exterior(law.fields.front(), law.boundaries)}}, mesh);
  if (regime == Regime::Transient) return;
  for (const Expr& condition : law.model.empty_conditions)
    if (takes_boundary_faces(mesh, law.boundaries.expr(), condition))
      throw InputError(
          condition.place(),
          "an empty condition gives neither a value nor a flux, so steady diffusion has many solutions",
          fmt::format("write {{viscous_flux.{0} = 0}} for an insulated wall, or {{{0} = VALUE}}; a model "
                      "calls these \"neumann\" and \"dirichlet\"",
                      law.viscous_flux.begin()->first));
}

LawWatch::LawWatch(const Operator& rates, const std::optional<Operator>& stiff, const State& state,
                   Regime regime)
    : law_(rates.law()) {
  if (!rates.law()) return;
  check_law(rates, state.discretization().mesh(), regime);
  ConservationLaw law = *rates.law();
  if (stiff && stiff->law() && law.viscous_flux.empty()) {
    law.viscous_flux = stiff->law()->viscous_flux;
    law.boundary_viscous_flux = stiff->law()->boundary_viscous_flux;
    law.penalty = stiff->law()->penalty;
  }
  const std::vector<WaveSystem> systems = WaveSystem::all_of(law, state.fields(), state.complex_fields());
  coefficients_.checks = coefficient_checks(law, systems);
  // Implicit terms of an unknown kind may bring boundary conditions of their own.
  if (!stiff || stiff->law()) boundaries_.checks = boundary_checks(law, systems, regime);
  const bool has_system = std::ranges::any_of(systems, [](const WaveSystem& s) { return s.size() > 1; });
  boundary_interval_ = has_system ? kSystemInterval : kScalarInterval;
}

void LawWatch::start(const State& state, const Fields& arguments, bool has_new_arguments) {
  const bool goes_on = last_step_ == state.step() && state.step() > 0;
  last_step_ = state.step();
  // The trials draw values from each field's range, which a complex one lacks.
  if (law_ && !goes_on && state.complex_fields().empty()) try_two_point_fluxes(*law_, state, arguments);
  if (!goes_on || has_new_arguments) examine(coefficients_, state, arguments);
  if (goes_on) return;
  earlier_.reset();
  examine_boundaries(state, arguments);
}

void LawWatch::follow(const State& state, const Fields& arguments, bool is_last) {
  last_step_ = state.step();
  if (state.step() - coefficients_.checked_at >= kCoefficientInterval)
    examine(coefficients_, state, arguments);
  if (state.step() - boundaries_.checked_at >= (is_last ? kLeastInterval : boundary_interval_))
    examine_boundaries(state, arguments);
}

void LawWatch::examine_boundaries(const State& state, const Fields& arguments) {
  if (boundaries_.checks.empty()) return;
  if (!earlier_) earlier_time_ = state.time();
  const Field earlier = earlier_.value_or(StateAccess::packed(state));
  const Fields given =
      merged(arguments, {{kEarlierState, earlier}, {kElapsedTime, state.time() - earlier_time_}});
  earlier_ = examine(boundaries_, state, given) ? std::optional(earlier) : std::nullopt;
}

bool LawWatch::examine(Group& group, const State& state, const Fields& arguments) {
  group.checked_at = state.step();
  if (group.checks.empty()) return false;
  if (!group.measures) {
    NamedExprs measures;
    for (const StateCheck& check : group.checks)
      for (const Expr& measure : check.measures)
        measures.emplace_back(numbered("measure", measures.size()), measure);
    group.measures = seldom(StateAccess::bind(state, measures, arguments));
    group.measures->impl().options.hoist = false;  // It runs too seldom to be worth the memory.
  }
  const Fields results = (*group.measures)(StateAccess::arguments(state, arguments));
  bool needs_earlier = false;
  std::size_t next = 0;
  for (const StateCheck& check : group.checks) {
    std::vector<std::vector<double>> measured(check.measures.size());
    for (std::vector<double>& values : measured) values = results.at(numbered("measure", next++)).values();
    const Finding finding = check.judge(measured);
    if (finding.fault && state.step() == 0) throw InputError(*finding.fault);
    if (finding.fault) throw RunError(step_text(state.step(), state.time()), *finding.fault);
    needs_earlier = needs_earlier || finding.needs_earlier;
  }
  return needs_earlier;
}

}  // namespace opflow
