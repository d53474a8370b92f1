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

/// The size of the upwind operator's largest eigenvalue, for a unit speed and inradius.
/// docs/time-stepping.md compares it with measured stability limits.
double spectral_radius(int dimension, int order) { return (order + 1.0) * (order + dimension) / 2; }

/// A speed that needs a normal is known on faces only; any other is taken at all nodes.
Expr crossing_rate(const Expr& speed, const State& state, const Fields& arguments) {
  const Expr on_faces = interior({speed, speed.place()});
  const Type type = StateAccess::check(state, {{"wave speed", on_faces}}, arguments).at(speed).type;
  const Expr rate = abs(type.domain->kind >= Domain::Kind::Faces ? on_faces : speed) / input(kInradius);
  return maximum(annotate({rate, speed.place()}, Shape{}));
}

}  // namespace

StepEstimator::StepEstimator(const AutomaticStep& settings, const Method& method, const State& state,
                             const Fields& arguments)
    : arguments_(with_inradii(arguments, state.discretization())),
      scale_(settings.cfl * method.impl().reach /
             spectral_radius(state.discretization().mesh().dimension(), state.discretization().order())),
      varies_(std::ranges::any_of(input_names({&settings.wave_speed, 1}),
                                  [&](const std::string& name) { return !arguments.contains(name); })),
      fastest_(StateAccess::bind(state, {{"rate", crossing_rate(settings.wave_speed, state, arguments)}},
                                 arguments_)) {}

double StepEstimator::operator()(const State& state) {
  if (varies_ || !last_)
    last_ = scale_ / fastest_.submit(StateAccess::arguments(state, arguments_))["rate"].value();
  return *last_;
}

}  // namespace opflow
