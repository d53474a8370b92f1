#include <opflow/solver/automatic_step.hpp>

#include <algorithm>
#include <numeric>

#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/mesh/geometry.hpp>
#include <opflow/solver/method.hpp>
#include <opflow/solver/state_access.hpp>

namespace opflow {
namespace {

constexpr const char* kInradius = "(inradius)";

Fields with_inradii(Fields arguments, const Discretization& dg) {
  const Mesh& mesh = dg.mesh();
  std::vector<double> radii(mesh.element_count());
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) {
    const ElementGeometry geometry = element_geometry(mesh, e);
    const double surface = std::reduce(geometry.face_measures.begin(),
                                       geometry.face_measures.begin() + mesh.faces_per_element());
    radii[e] = mesh.dimension() * geometry.measure / surface;
  }
  arguments.emplace(kInradius, dg.field(radii, Domain::element()));
  return arguments;
}

/// Bounds the eigenvalues of upwind operators for a unit speed and inradius. It is fitted to the measured
/// stability limits in docs/time-stepping.md.
double spectral_radius(int dimension, int order) { return 0.52 * (order + 2) * (order + dimension) + 1; }

bool varies(const Expr& e, const Fields& arguments) {
  return std::ranges::any_of(input_names({&e, 1}),
                             [&](const std::string& name) { return !arguments.contains(name); });
}

/// The speed behind the faces, for each set of boundary conditions in `rates` that gives a state.
std::vector<Expr> outside_speeds(const Expr& speed, const Operator& rates) {
  std::vector<Expr> speeds;
  const auto has_states = [](const Expr& condition) { return !condition.operands().empty(); };
  for (const Expr& e : postorder(values_of(rates.results())))
    if (e.op() == Op::Boundaries && std::ranges::any_of(e.operands(), has_states))
      speeds.emplace_back(Op::Exterior, std::vector{speed, e}, Attribute(), speed.place());
  return speeds;
}

/// A speed that needs a normal is known on faces only; any other is taken at all nodes.
Expr crossing_rate(const Expr& speed, const Operator& rates, const State& state, const Fields& arguments) {
  const auto fastest = [&](const Expr& e) {
    return maximum(annotate({abs(e) / input(kInradius), speed.place()}, Shape{}));
  };
  const Expr on_faces = interior({speed, speed.place()});
  const Type type = StateAccess::check(state, {{"wave speed", on_faces}}, arguments).at(speed).type;
  Expr rate = fastest(type.domain->kind >= Domain::Kind::Faces ? on_faces : speed);
  if (varies(speed, arguments))
    for (const Expr& outside : outside_speeds(speed, rates)) rate = max(rate, fastest(outside));
  return rate;
}

}  // namespace

StepEstimator::StepEstimator(const AutomaticStep& settings, const Method& method, const Operator& rates,
                             const State& state, const Fields& arguments)
    : arguments_(with_inradii(arguments, state.discretization())),
      scale_(settings.cfl * method.impl().reach /
             spectral_radius(state.discretization().mesh().dimension(), state.discretization().order())),
      varies_(varies(settings.wave_speed, arguments)),
      fastest_(StateAccess::bind(
          state, {{"rate", crossing_rate(settings.wave_speed, rates, state, arguments)}}, arguments_)) {}

double StepEstimator::operator()(const State& state) {
  if (varies_ || !last_)
    last_ = scale_ / fastest_.submit(StateAccess::arguments(state, arguments_))["rate"].value();
  return *last_;
}

}  // namespace opflow
