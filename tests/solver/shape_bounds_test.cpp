// The constants that the step, the interior penalty and the limiter take from each shape.
#include <opflow/core/expr/shocks.hpp>
#include <opflow/solver/stepping/speed_bound.hpp>

#include "support/catch.hpp"
#include "support/equations.hpp"
#include "support/shapes.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// The sample, pressed to a fraction of its size along a direction.
Mesh pressed(const Sample& sample, const Point& direction, double fraction) {
  return Mesh(image_of(describe(sample), [&](Point point) {
    const double along = (1 - fraction) * points::dot(point, direction) / points::dot(direction, direction);
    for (int axis = 0; axis < 3; ++axis) point[axis] -= along * direction[axis];
    return point;
  }));
}

ConservationLaw heat_between_cold_walls(ViscousScheme scheme) {
  const Expr u = input("u");
  return {.fields = {u},
          .boundaries = {{"default", {{"u", 0}}}},
          .viscous_flux = {{"u", grad(u)}},
          .viscous_scheme = scheme};
}

/// The bound on a linear law's eigenvalues, over the largest that the power method finds.
double bound_over_radius(const ConservationLaw& law, const Discretization& dg) {
  Fields fields{{"u", noise(dg)}};
  if (law.fields.size() == 2) fields = {{"p", noise(dg)}, {"u", noise(dg, Shape{dg.mesh().dimension()}, 2)}};
  const Operator rates = right_hand_side(law);
  NamedExprs initial, scaled;
  Expr before = 0, after = 0;
  for (const auto& [name, rate] : rates.results()) {
    initial.emplace_back(name, input(name));
    before = before + pow(norm(input(name)), 2);
    after = after + pow(norm(rate), 2);
  }
  for (const auto& [name, rate] : rates.results()) scaled.emplace_back(name, rate / sqrt(before));

  const State state(dg, initial, fields);
  const Fields none;
  const double bound = SpeedBound(automatic_step(law), rates, state, none, false).at(state, 0).total();
  const BoundOperator power = bind(Operator(scaled), dg);
  for (int step = 0; step < 40; ++step) fields = power(fields);
  return bound / dg.evaluate(sqrt(after / before), fields).value();
}

/// Whether conjugate gradients converge without meeting a direction in which the energy grows.
bool only_loses_energy(const ConservationLaw& law, const Discretization& dg) {
  const BoundOperator loss = bind(Operator({{"loss", -mass(right_hand_side(law).results()[0].second)}}), dg);
  const auto inner = [](const auto& a, const auto& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  std::vector<double> residual = noise(dg).values(), direction = residual;
  const double start = inner(residual, residual);
  for (double squares = start; squares > 1e-10 * start;) {
    const std::vector<double> image = loss({{"u", dg.field(direction)}}).at("loss").values();
    const double curvature = inner(direction, image);
    if (!(curvature > 0)) return false;
    for (std::size_t i = 0; i < image.size(); ++i) residual[i] -= squares / curvature * image[i];
    const double earlier = std::exchange(squares, inner(residual, residual));
    for (std::size_t i = 0; i < image.size(); ++i)
      direction[i] = residual[i] + squares / earlier * direction[i];
  }
  return true;
}

/// The longest forward Euler step that the manual allows off simplices, for a unit speed and inradius.
double positive_step_off_simplices(int dimension, int order) {
  const int half = order / 2;
  return 1.0 / (dimension * (half + 1) * (order - half + 1));
}

}  // namespace

TEST_CASE("on flat elements of every shape, the bound on the eigenvalues holds and is close") {
  const Cells kind = GENERATE(from_range(kOtherCells));
  const int d = dimension_of(kind), order = GENERATE_COPY(1, 2, d == 2 ? 8 : 4);
  const Point across = d == 2 ? Point{0, 1, 0} : kind == Cells::Pyramids ? Point{2, 1, 1} : Point{0, 0, 1};
  const Discretization dg(pressed({kind}, across, 1e-3), order, on_host());
  ConservationLaw penalised = heat_between_cold_walls(ViscousScheme::InteriorPenalty);
  penalised.penalty = 20;
  for (const auto& [name, law] : {std::pair("waves", acoustics(d)),
                                  {"br1", heat_between_cold_walls(ViscousScheme::Br1)},
                                  {"ldg", heat_between_cold_walls(ViscousScheme::Ldg)},
                                  {"ip", penalised}}) {
    const double ratio = bound_over_radius(law, dg);
    CAPTURE(kind, order, name);
    CHECK(ratio > 1);
    // The mixture's pyramids set its bound, but are not flat in their worst direction.
    if (kind == Cells::Mixed3) continue;
    // LDG is slower between walls than on a periodic mesh, which the bound must serve too.
    CHECK(ratio < (law.viscous_scheme == ViscousScheme::Ldg ? 2.5 : 1.8));
  }
}

TEST_CASE("the least interior penalty is stable on sheared elements, and on those with a flat corner") {
  const Cells kind = GENERATE(from_range(kOtherCells));
  const int d = dimension_of(kind), order = GENERATE_COPY(1, d == 2 ? 6 : 3);
  CAPTURE(kind, order);
  ConservationLaw law = heat_between_cold_walls(ViscousScheme::InteriorPenalty);
  law.penalty = 1e-3;
  CHECK(only_loses_energy(law, {pressed({kind}, {1, 1, d - 2.0}, 0.05), order, on_host()}));

  // The middle vertex moves towards the plane through three of its neighbours. Pyramids would fold first.
  const double share = kind == Cells::Pyramids || kind == Cells::Mixed3 ? 0.5 : 0.95;
  const Mesh dented(image_of(describe({kind}), [&](Point point) {
    if (point != Point{0.5, 0.5, d == 3 ? 0.5 : 0}) return point;
    for (int axis = 0; axis < d; ++axis) point[axis] -= share * 0.5 / d;
    return point;
  }));
  CHECK(only_loses_energy(law, {dented, order, on_host()}));
}

TEST_CASE("on every shape, the limiter leaves alone a polynomial that is nowhere negative") {
  const Cells kind = GENERATE(from_range(kOtherCells));
  const int order = GENERATE(1, 2, 3, 4);
  CAPTURE(kind, order);
  const Discretization dg(sample_mesh({kind}), order, on_host());
  const Expr u = input("u"), square = pow(project_to_order(u, order / 2), 2) * (order % 2 ? x() : 1);
  const Fields given{{"u", dg.evaluate(square + 1e-12, {{"u", noise(dg)}})}};
  CHECK(dg.evaluate(minimum(limiter_factor(u, 0)), given).value() == 1);
}

TEST_CASE("on every shape, a step of the documented size after the limiter keeps all means positive") {
  const Cells kind = GENERATE(from_range(kOtherCells));
  const Form form = GENERATE(Form::Affine, Form::General);
  const int d = dimension_of(kind), order = GENERATE(1, 2, 3);
  const bool is_collocated = kind == Cells::Quadrilaterals || kind == Cells::Hexahedra;
  CAPTURE(kind, form, order);
  const Discretization dg(sample_mesh({kind, form, d == 2 ? 8 : 3}), order, on_host());
  ConservationLaw law = advection(d);
  law.quadrature = form == Form::Affine || is_collocated ? 0 : 2 * order + 2;
  const Expr u = input("u"), rate = right_hand_side(law).results()[0].second;

  // Tall spikes, with a mean that is barely positive.
  const Fields rough{{"u", dg.evaluate(pow(u, 9) - element_mean(pow(u, 9)) + 1e-4, {{"u", noise(dg)}})}};
  const Fields limited{
      {"u", dg.evaluate(scale_about_mean(u, limiter_factor(u, 1e-12, law.quadrature)), rough)}};
  const Expr radius = d * element_volume() / element_integral(interior(1));
  const Expr dt = positive_step_off_simplices(d, order) * radius / std::sqrt(d);
  const Expr least_mean = minimum(element_mean(u + dt * rate));
  CHECK(dg.evaluate(least_mean, rough).value() < 0);
  CHECK(dg.evaluate(least_mean, limited).value() > 0);
}

TEST_CASE("with a limiter, the automatic step is of the documented size on every shape, and not far below") {
  const Cells kind = GENERATE(from_range(kOtherCells));
  const int d = dimension_of(kind), order = GENERATE_COPY(1, 2, 3, 4, d == 2 ? 8 : 5);
  CAPTURE(kind, order);
  const Discretization dg(sample_mesh({kind}), order, on_host());
  State state(dg, {{"u", 1.0}});
  Stepper(ssprk3(), {{"u", 0.0}}, AutomaticStep{Expr(1), 0.55}).advance(state, Steps{1});
  const double radius = dg.evaluate(minimum(d * element_volume() / element_integral(interior(1)))).value();
  const double allowed = positive_step_off_simplices(d, order) * radius;
  // In a mixture the smallest element may be a simplex, which allows more.
  if (kind != Cells::Mixed2 && kind != Cells::Mixed3) CHECK(state.time() < allowed);
  CHECK(state.time() > 0.7 * allowed);
}
