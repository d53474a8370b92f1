#include <opflow/core/expr/parser.hpp>
#include <opflow/solver/laws/conservation_law.hpp>
#include <opflow/solver/stepping/stepper.hpp>

#include "support/catch.hpp"
#include "support/specimens.hpp"

namespace opflow::test {
namespace {

using enum ViscousScheme;

ConservationLaw heat(ViscousScheme scheme, const Expr& conductivity = 1) {
  const Expr u = input("u");
  return {.fields = {u},
          .boundaries = {{"default", {{"u", 0}}}},
          .viscous_flux = {{"u", conductivity * grad(u)}},
          .viscous_scheme = scheme};
}

}  // namespace

TEST_CASE("viscous terms are exact on polynomials, with Dirichlet and Neumann data") {
  const ViscousScheme scheme = GENERATE(Br1, Ldg, InteriorPenalty);
  const Specimen shape = GENERATE(from_range(all_shapes(kAffine)));
  CAPTURE(scheme, shape);
  const int d = shape.dimension;
  const Discretization dg(shape.mesh(2), 3, on_host());
  const Expr exact = pow(dot(position(d), stack(std::vector<Expr>(d, 1))), 3), s = cbrt(exact);
  ConservationLaw law = heat(scheme, 1 + x());
  // The state on xmax is wrong, and must be ignored.
  law.boundaries = {{"xmax", {{"u", 7}}}, {"default", {{"u", exact}}}};
  law.boundary_viscous_flux["xmax"].emplace("u", 6 * s * s);
  const Field rate = bind(right_hand_side(law), dg)({{"u", dg.interpolate(exact)}}).at("u");
  CHECK(distance(rate.values(), dg.interpolate(3 * s * s + (1 + x()) * 6 * d * s).values()) < 1e-7);
}

TEST_CASE("at order 1, a linear profile is steady on general elements") {
  const Specimen shape = GENERATE(from_range(other_shapes({Form::General})));
  CAPTURE(shape);
  const Discretization dg(shape.mesh(3), 1, on_host());
  const Expr exact = x() - 2 * y();
  ConservationLaw law = heat(Br1);
  law.boundaries = {{"default", {{"u", exact}}}};
  CHECK(magnitude(bind(right_hand_side(law), dg)({{"u", dg.interpolate(exact)}}).at("u").values()) < 1e-10);
}

TEST_CASE("diffusion is symmetric and damps, on curved elements too") {
  const ViscousScheme scheme = GENERATE(Br1, Ldg, InteriorPenalty);
  const Specimen shape = GENERATE(from_range(all_shapes(kAnyForm)), bent_simplices(2), bent_simplices(3));
  CAPTURE(scheme, shape);
  const Discretization dg(shape.mesh(2), 2, on_host());
  ConservationLaw law = heat(scheme);
  const BoundOperator laplacian = bind(right_hand_side(law), dg);
  const auto product = [&](const Field& a, const Field& b) {
    return dg.evaluate(parse("sum(a * mass(b))"), {{"a", a}, {"b", laplacian({{"u", b}}).at("u")}}).value();
  };
  const Field u = noise(dg), v = noise(dg, {}, 2);
  CHECK(product(u, u) < 0);
  CHECK(std::abs(product(u, v) - product(v, u)) < 1e-13 * -product(u, u));

  law.boundary_viscous_flux["default"].emplace("u", 0);
  const Fields insulated = bind(right_hand_side(law), dg)({{"u", u}});
  CHECK(std::abs(dg.evaluate(parse("integral(u)"), insulated).value()) <
        1e-15 * magnitude(insulated.at("u").values()));
}

TEST_CASE("derivatives of functions of fields, div and curl take in jumps as grad does") {
  const Discretization dg(rough_box(2, 2), 2, on_host());
  const Expr v = input("v"), rotation = stack({stack({0, 1}), stack({-1, 0})});
  const auto rate = [&](const Expr& flux) {
    const ConservationLaw law{
        .fields = {v}, .boundaries = {{"default", {{"v", 0}}}}, .viscous_flux = {{"v", flux}}};
    return bind(right_hand_side(law), dg)({{"v", noise(dg, Shape{2})}}).at("v").values();
  };
  const Expr g = grad(v);
  CHECK(distance(rate(div(2 * v) * identity(2) + curl(v) * rotation),
                 rate(2 * trace(g) * identity(2) + transpose(g) - g)) < 1e-9);
}

TEST_CASE("a law with second derivatives takes two kernels a stage") {
  if (!has_opencl()) return;
  const Discretization dg(rough_box(2, 2), 2);
  const ViscousScheme scheme = GENERATE(Br1, Ldg, InteriorPenalty);
  const ConservationLaw law = heat(scheme, 1 + pow(input("u"), 2));
  CHECK(Stepper(lsrk4(), right_hand_side(law), 0.1).explain(State(dg, {{"u", x()}})).kernels == 10);
}

TEST_CASE("the automatic step is stable where a thin insulator coats a conductor") {
  MeshDescription layers{
      .dimension = 1, .vertices = {{0}, {0.5}, {1}, {1.02}}, .elements = {0, 1, 1, 2, 2, 3}};
  const Discretization dg(Mesh(std::move(layers)), 2, on_host());
  const ConservationLaw law =
      heat(GENERATE(Br1, Ldg, InteriorPenalty), where(element_mean(x()) < 1, 1, 1e-3));
  State state(dg, {{"u", input("r")}}, {{"r", noise(dg)}});
  const double before = state.evaluate({{"size", norm(input("u"))}}).at("size").value();
  Stepper(lsrk4(), right_hand_side(law), automatic_step(law, 0.9)).advance(state, Steps{100});
  CHECK(state.evaluate({{"size", norm(input("u"))}}).at("size").value() < before);
}

TEST_CASE("a constant diffusivity gives its step once") {
  const auto launches = [](const StepSize& size) {
    const Discretization dg(rough_box(2, 2), 2, on_host());
    State state(dg, {{"u", x()}});
    Stepper stepper(lsrk4(), right_hand_side(heat(Br1)), size);
    stepper.advance(state, Steps{1});
    const std::int64_t before = dg.statistics().kernel_launches;
    stepper.advance(state, Steps{4});
    return dg.statistics().kernel_launches - before;
  };
  CHECK(launches(automatic_step(heat(Br1))) == launches(1e-5));
}

TEST_CASE("the diffusivity is that of the fastest field") {
  const Discretization dg(rough_box(2, 2), 1, on_host());
  const Expr rho = input("rho"), m = input("m");
  const ConservationLaw law{.fields = {rho, m},
                            .viscous_flux = {{"rho", 0.1 * grad(rho)}, {"m", 3 * grad(m / rho)}}};
  const Fields state{{"rho", dg.interpolate(2 + x())}, {"m", noise(dg, Shape{2})}};
  CHECK(dg.evaluate(maximum(interior(*diffusivity(law))), state).value() == Approx(1.5));
  CHECK_FALSE(diffusivity(ConservationLaw{.fields = {rho}}));
}

}  // namespace opflow::test
