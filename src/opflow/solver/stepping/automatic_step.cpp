#include <opflow/solver/stepping/automatic_step.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/mesh/geometry.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/routine.hpp>
#include <opflow/solver/state_access.hpp>

namespace opflow {
namespace {

constexpr const char* kInradius = "(inradius)";

Fields with_inradii(Fields arguments, const Discretization& dg) {
  const Mesh& mesh = dg.mesh();
  std::vector<double> radii(mesh.element_count());
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) radii[e] = inradius(mesh, e);
  arguments.emplace(kInradius, dg.field(radii, Domain::element()));
  return arguments;
}

/// Bounds the eigenvalues of upwind operators for a unit speed and inradius. It is fitted to the measured
/// stability limits in docs/time-stepping.md.
double transport_radius(int dimension, int order) { return 0.52 * (order + 2) * (order + dimension) + 1; }

/// Likewise for second derivatives and a unit diffusivity. `penalty` is the largest one given, or 0.
Expr diffusion_radius(int dimension, int order, ViscousScheme scheme, const Expr& penalty) {
  const double first = (order + 2) * (order + dimension);
  const double of_penalty = 0.57 * dimension * (order + 1) * (order + 1) * first;
  if (scheme == ViscousScheme::InteriorPenalty) return of_penalty * max(penalty, 1);
  return (scheme == ViscousScheme::Ldg ? 0.4 : 0.125) * first * first + of_penalty * penalty;
}

/// Whether it reads the state or the time, other than with a factor of zero.
bool varies(const std::optional<Expr>& e, const Fields& arguments) {
  if (!e) return false;
  const std::vector<Expr> pruned = rewrite_bottom_up({&*e, 1}, [](const Expr& node) {
    return node.attribute() == Attribute(Function::Multiply) && node.operand(0) == Expr(0) ? node.operand(0)
                                                                                           : node;
  });
  return std::ranges::any_of(input_names(pruned),
                             [&](const std::string& name) { return !arguments.contains(name); });
}

bool reads_time(const Expr& e) { return std::ranges::binary_search(input_names({&e, 1}), "t"); }

bool reads_time_outside_conditions(const Operator& rates) {
  const auto without_states = [](const Expr& e) {
    return e.op() == Op::Boundaries ? Expr(Op::Boundaries, {}, {}, {}) : e;
  };
  return std::ranges::any_of(rewrite_bottom_up(values_of(rates.results()), without_states), reads_time);
}

/// The value behind the faces, for each set of boundary conditions in `rates` that gives a state.
std::vector<Expr> outside_values(const Expr& value, const Operator& rates) {
  std::vector<Expr> values;
  const auto has_states = [](const Expr& condition) { return !condition.operands().empty(); };
  for (const Expr& e : postorder(values_of(rates.results())))
    if (e.op() == Op::Boundaries && std::ranges::any_of(e.operands(), has_states))
      values.emplace_back(Op::Exterior, std::vector{value, e}, Attribute(), value.place());
  return values;
}

/// The largest |value| / length. A value that needs a normal is known on faces only; any other is taken at
/// all nodes.
Expr largest_ratio(const Expr& value, const Expr& length, const Operator& rates, const State& state,
                   const Fields& arguments) {
  const auto largest = [&](const Expr& e) {
    return maximum(annotate({abs(e) / length, value.place()}, Shape{}));
  };
  const Expr on_faces = interior({value, value.place()});
  const Type type = StateAccess::check(state, {{"value", on_faces}}, arguments).at(value).type;
  Expr ratio = largest(type.domain->kind >= Domain::Kind::Faces ? on_faces : value);
  if (varies(value, arguments))
    for (const Expr& outside : outside_values(value, rates)) ratio = max(ratio, largest(outside));
  return ratio;
}

Expr spectral_radius(const AutomaticStep& settings, const Operator& rates, const State& state,
                     const Fields& arguments) {
  const int dimension = state.discretization().mesh().dimension(), order = state.discretization().order();
  const Expr inradius = input(kInradius);
  Expr radius = 0;
  if (settings.wave_speed)
    radius = transport_radius(dimension, order) *
             largest_ratio(*settings.wave_speed, inradius, rates, state, arguments);
  if (!settings.diffusivity) return radius;
  const Expr penalty = settings.penalty ? largest_ratio(*settings.penalty, 1, rates, state, arguments) : 0;
  // Terms on faces bring a larger neighbour's diffusivity into a small element.
  const Arg own_side{*settings.diffusivity, settings.diffusivity->place()};
  const Expr across = annotate({abs(exterior(own_side, {{"default", {}}})), own_side.place}, Shape{});
  return radius + diffusion_radius(dimension, order, settings.viscous_scheme, penalty) *
                      max(largest_ratio(*settings.diffusivity, inradius * inradius, rates, state, arguments),
                          maximum(across / (inradius * inradius)));
}

}  // namespace

AutomaticStep automatic_step(const ConservationLaw& law, double cfl) {
  return {law.wave_speed, cfl, diffusivity(law), law.viscous_scheme, law.penalty};
}

StepEstimator::StepEstimator(const AutomaticStep& settings, const Method& method, const Operator& rates,
                             const State& state, const Fields& arguments)
    : arguments_(with_inradii(arguments, state.discretization())),
      scale_(settings.cfl * method.reach()),
      source_(!settings.diffusivity ? "a wave speed"
              : settings.wave_speed ? "a wave speed or a diffusivity"
                                    : "a diffusivity"),
      is_diffusive_(settings.diffusivity.has_value()),
      varies_(varies(settings.wave_speed, arguments) || varies(settings.diffusivity, arguments) ||
              varies(settings.penalty, arguments)),
      radius_(StateAccess::bind(state, {{"radius", spectral_radius(settings, rates, state, arguments)}},
                                arguments_)),
      follows_time_(varies_ && reads_time(radius_.impl().results.front().second)) {}

void StepEstimator::warn_of_unseen_source(const Operator& rates, const State& state, double time_left) {
  constexpr double kFewSteps = 4;
  const double dt = estimate(state);
  if (!std::isfinite(dt) || !(kFewSteps * dt > time_left) || !reads_time_outside_conditions(rates)) return;
  if (state.discretization().mesh().communicator().rank() == 0)
    log_warning(
        complaint("Stepper",
                  fmt::format("the automatic step is {:.3g} in a run of {:.3g}; it follows from {}, and "
                              "does not see how fast a source changes with t",
                              dt, time_left, source_),
                  "unless the source is slow, give a fixed step or a tolerance"));
}

void StepEstimator::set_arguments(const Fields& changed) {
  arguments_ = merged(arguments_, changed);
  last_.reset();
}

double StepEstimator::estimate_at(const State& state, double time) const {
  Fields arguments = StateAccess::arguments(state, arguments_);
  arguments.at("t") = time;
  return scale_ / radius_.submit(arguments)["radius"].value();
}

double StepEstimator::estimate(const State& state) {
  if (!varies_ && last_) return *last_;
  double dt = estimate_at(state, state.time());
  // A speed that starts near zero would otherwise be stepped over, however large it gets.
  const auto is_leap = [&] { return std::isfinite(dt) && dt > std::abs(state.time()) / 16; };
  while (follows_time_ && is_leap() && estimate_at(state, state.time() + dt) < dt / 2) dt /= 2;
  return *(last_ = dt);
}

double StepEstimator::bound(const State& state) {
  const double dt = estimate(state);
  if (!(state.time() + dt > state.time()))
    fail(state, std::isnan(dt) ? "NaN" : "so large",
         std::string(state.step() > 0 ? "lower cfl, and " : "") +
             "check the state for values such as a negative pressure");
  return dt;
}

double StepEstimator::step(const State& state) {
  const double dt = bound(state);
  if (std::isinf(dt))
    fail(state, "zero everywhere",
         is_diffusive_ ? "give a fixed step, or give the diffusivity yourself" : "give a fixed step");
  return dt;
}

void StepEstimator::fail(const State& state, std::string_view fault, std::string_view fix) const {
  throw RunError(complaint(fmt::format("step {}, t = {:g}", state.step(), state.time()),
                           fmt::format("no step size follows from {} that is {}", source_, fault), fix));
}

}  // namespace opflow
