#include <opflow/solver/stepping/speed_bound.hpp>

#include <algorithm>
#include <cmath>

#include <opflow/core/base/parallel.hpp>
#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/expr/dependence.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/mesh/blocks.hpp>
#include <opflow/core/mesh/geometry.hpp>
#include <opflow/solver/bound_operator.hpp>
#include <opflow/solver/routine.hpp>
#include <opflow/solver/state_access.hpp>

namespace opflow {
namespace {

constexpr const char* kInradius = "(inradius)";
constexpr const char* kStiffness = "(stiffness)";

/// The inradius measures an element by all its faces, but a wave meets only those that face it. This is the
/// ratio of the two, for the worst direction: 1 on a segment or a flat element, and 1.5 on an equilateral
/// triangle.
double roundness(const Mesh& mesh, std::int64_t element) {
  const ElementGeometry geometry = element_geometry(mesh, element);
  const int faces = mesh.shape(element).faces();
  double surface = 0, shadow = 0;
  for (int face = 0; face < faces; ++face) surface += geometry.face_measures[face];
  for (unsigned lit = 1; lit < 1U << (faces - 1); ++lit) {
    Point sum{};
    for (int face = 0; face < faces; ++face)
      for (int axis = 0; axis < 3 && (lit >> face & 1); ++axis)
        sum[axis] += geometry.face_measures[face] * geometry.normals[face][axis];
    shadow = std::max(shadow, std::hypot(sum[0], sum[1], sum[2]));
  }
  return surface / (2 * shadow);
}

/// The bounds are those of this element, and other shapes are measured against it.
const ReferenceElement& first_element(const Discretization& dg) {
  return element_of(dg.mesh(), dg.mesh().blocks()[0].shape, dg.order());
}

double transport_radius(const ReferenceElement& element, bool cautious) {
  return cautious ? element.limited_radius : element.transport_radius;
}

/// By how much an element's bounds on transport and on diffusion exceed those of the first.
std::array<double, 2> stiffness(const ReferenceElement& element, const ReferenceElement& first,
                                const AutomaticStep& settings, bool cautious) {
  const auto ratio = [&](double ReferenceElement::* radius) { return element.*radius / first.*radius; };
  const double of_penalty = ratio(&ReferenceElement::penalty_radius);
  const double of_scheme = settings.viscous_scheme == ViscousScheme::InteriorPenalty ? of_penalty
                           : settings.viscous_scheme == ViscousScheme::Ldg
                               ? ratio(&ReferenceElement::ldg_radius)
                               : ratio(&ReferenceElement::br1_radius);
  return {transport_radius(element, cautious) / transport_radius(first, cautious),
          settings.penalty ? std::max(of_scheme, of_penalty) : of_scheme};
}

Fields radii_of(const Discretization& dg, const AutomaticStep& settings, bool cautious) {
  const Mesh& mesh = dg.mesh();
  std::vector<double> radii(mesh.element_count());
  parallel_for(mesh.element_count(),
               [&](std::int64_t e) { radii[e] = inradius(mesh, e) * (cautious ? 1 : roundness(mesh, e)); });
  Fields fields{{kInradius, dg.field(radii, Domain::element())}};
  if (mesh.blocks().size() == 1) return fields;

  std::vector<double> ratios;
  for (const ElementBlock& block : mesh.blocks()) {
    const auto own =
        stiffness(element_of(mesh, block.shape, dg.order()), first_element(dg), settings, cautious);
    for (int i = 0; i < block.size(); ++i) ratios.insert(ratios.end(), own.begin(), own.end());
  }
  fields.emplace(kStiffness, dg.field(ratios, Type(Domain::element(), Shape{2})));
  return fields;
}

/// Bounds the eigenvalues of second derivatives for a unit diffusivity and inradius. `penalty` is the largest
/// one given, or 0.
Expr diffusion_radius(const ReferenceElement& element, ViscousScheme scheme, const Expr& penalty) {
  if (scheme == ViscousScheme::InteriorPenalty) return element.penalty_radius * max(penalty, 1);
  return (scheme == ViscousScheme::Ldg ? element.ldg_radius : element.br1_radius) +
         element.penalty_radius * penalty;
}

/// Whether it reads the state or the time, other than with a factor of zero.
bool is_variable(const std::optional<Expr>& e, const Fields& arguments) {
  const auto is_of_state = [&](const Expr& node) {
    return node.op() == Op::Input && !arguments.contains(node.attribute().name());
  };
  return e && Dependence({&*e, 1}, is_of_state).varies(*e);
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
Expr largest_ratio(const Expr& value, Expr length, const Operator& rates, const State& state,
                   const Fields& arguments, const std::optional<Expr>& face_length = {}) {
  const auto largest = [&](const Expr& e) { return maximum(annotate(abs(e) / length, Shape{})); };
  const Expr on_faces = interior(value);
  const Type type = StateAccess::check(state, {{"value", on_faces}}, arguments).at(value).type;
  if (face_length && type.domain->kind >= Domain::Kind::Faces && contains(value, Op::Normal))
    length = *face_length;
  Expr ratio = largest(type.domain->kind >= Domain::Kind::Faces ? on_faces : value);
  if (is_variable(value, arguments))
    for (const Expr& outside : outside_values(value, rates)) ratio = max(ratio, largest(outside));
  return ratio;
}

/// That of the transport, and that of the diffusion.
Expr spectral_radii(const AutomaticStep& settings, const Operator& rates, const State& state,
                    const Fields& arguments, bool cautious) {
  const Discretization& dg = state.discretization();
  const ReferenceElement& element = first_element(dg);
  const Expr inradius = input(kInradius);
  const Expr ratios = arguments.contains(kStiffness) ? input(kStiffness) : stack({1, 1});
  // A speed along a stretched element crosses only its short faces, behind which it is long.
  const std::optional<Expr> depth =
      cautious ? std::nullopt
               : std::optional(
                     max(inradius, Expr(Op::HeightRatio, {}, {}, {}) * element_volume() / (2 * face_area())) /
                     ratios[0]);
  Expr radius = 0;
  if (settings.wave_speed)
    radius = transport_radius(element, cautious) *
             largest_ratio(*settings.wave_speed, inradius / ratios[0], rates, state, arguments, depth);
  if (!settings.diffusivity) return stack({radius, 0});
  const Expr penalty = settings.penalty ? largest_ratio(*settings.penalty, 1, rates, state, arguments) : 0;
  // Terms on faces bring a larger neighbour's diffusivity into a small element.
  const Expr across = annotate(abs(exterior(*settings.diffusivity, {{"default", {}}})), Shape{});
  const Expr area = inradius * inradius / ratios[1];
  const Expr diffusion =
      diffusion_radius(element, settings.viscous_scheme, penalty) *
      max(largest_ratio(*settings.diffusivity, area, rates, state, arguments), maximum(across / area));
  return stack({radius, diffusion});
}

}  // namespace

AutomaticStep automatic_step(const ConservationLaw& law, double cfl) {
  return {law.wave_speed, cfl, diffusivity(law), law.viscous_scheme, law.penalty};
}

SpeedBound::SpeedBound(const AutomaticStep& settings, const Operator& rates, const State& state,
                       const Fields& arguments, bool cautious)
    : arguments_(arguments),
      radii_(radii_of(state.discretization(), settings, cautious)),
      varies_(is_variable(settings.wave_speed, arguments) || is_variable(settings.diffusivity, arguments) ||
              is_variable(settings.penalty, arguments)),
      rates_(StateAccess::bind(
          state, {{"radii", spectral_radii(settings, rates, state, merged(arguments, radii_), cautious)}},
          merged(arguments, radii_))),
      follows_time_(varies_ &&
                    std::ranges::binary_search(input_names(values_of(rates_.impl().results)), "t")) {}

SpeedBound::Rates SpeedBound::at(const State& state, double time) const {
  Fields arguments = StateAccess::arguments(state, merged(arguments_, radii_));
  arguments.at("t") = time;
  const std::vector<double> radii = rates_.submit(arguments)["radii"].values();
  return {radii[0], radii[1]};
}

}  // namespace opflow
