#include <opflow/core/expr/tangent.hpp>

#include <opflow/core/base/error.hpp>

#include "probes.hpp"
#include "support/catch.hpp"
#include "support/curved.hpp"
#include "support/equations.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// Compares the tangent of `e` by u with a central difference, whose error is about 1e-10 for smooth
/// formulas.
void check_tangent(const Expr& e, const Discretization& dg, const Field& u, const Field& v) {
  CAPTURE(to_string(e), dg.device().name());
  constexpr double kShift = 1e-6;
  const BoundOperator op = bind({{"e", e}}, dg);
  const auto shifted = [&](double by) {
    return op({{"u", dg.evaluate(input("u") + by * input("v"), {{"u", u}, {"v", v}})}}).at("e").values();
  };
  std::vector<double> quotient = shifted(kShift);
  std::ranges::transform(quotient, shifted(-kShift), quotient.begin(),
                         [](double ahead, double behind) { return (ahead - behind) / (2 * kShift); });
  const Field exact = dg.evaluate(tangent(e, input("u"), input("v")), {{"u", u}, {"v", v}});
  CHECK(distance(exact.values(), quotient) < 1e-7 * (1 + magnitude(quotient)));
}

}  // namespace

TEST_CASE("the tangent of each pointwise function is its derivative") {
  const Discretization dg(rough_box(1, 5), 2, on_host());
  const Expr a = 0.5 + 0.4 * input("u"), b = 0.6 - 0.3 * input("u") * x();
  for (const Function f : all_functions()) {
    if (is_predicate(f) || is_logical(f) || is_complex_function(f) || f == Function::Where) continue;
    std::vector<Expr> operands{f == Function::Acosh ? 1 + a : a, b};
    operands.resize(arity(f), a);
    check_tangent(a * Expr(Op::Pointwise, operands, f, {}), dg, noise(dg), noise(dg, {}, 2));
  }
}

TEST_CASE("the tangent passes through operators, reductions and boundary states, on curved elements too") {
  const Expr u = input("u"), n = normal();
  const Boundaries sides{{"xmin", {{"u", u * u * n[0]}}}, {"default", {{"u", 1}}}};
  const Discretization dg(GENERATE(rough_box(2, 2), bent_box(2, 2, 2)), 2, on_host());
  for (const Expr& e : {
           where(u > 0, length(grad(u * u)), exp(u)),
           lift(max(interior(abs(u)), exterior(abs(u), sides)) * jump(u * u, sides)),
           weak_div(on_quadrature(stack({u * u, sin(u)}), 6)) + project(on_quadrature(u * u * u, 5)),
           inverse_mass(mass(u * u)) + from_modes(to_modes(u) * u),
           lift(exterior(element_mean(u * u) + x() * element_maximum(u), sides) * interior(element_mean(u))),
           u * integral(u * u) + maximum(u) * minimum(u * x()) + norm(u) + probe(u * u, stack({0.3, 0.4})),
           lift(avg(keep(u * u, "square"), sides)),
           imag(exp(complex(u, u * u))),
       })
    check_tangent(e, dg, noise(dg), noise(dg, {}, 2));
}

TEST_CASE("generated kernels compute the tangent of a conservation law") {
  if (!has_opencl()) return;
  const Expr u = input("u");
  const ConservationLaw burgers{.fields = {u},
                                .flux = {{"u", stack({u * u / 2, u})}},
                                .wave_speed = abs(u) + 1,
                                .boundaries = {{"default", {{"u", -u}}}},
                                .viscous_flux = {{"u", (1 + u * u) * grad(u)}}};
  const Discretization dg(rough_box(2, 3), 2);
  check_tangent(right_hand_side(burgers)["u"], dg, noise(dg), noise(dg, {}, 2));
}

TEST_CASE("places that tie for a maximum share its tangent, and a length has one at zero") {
  const Discretization dg(rough_box(1, 3), 2, on_host());
  const auto at_zero = [&](const Expr& e) {
    return dg
        .evaluate(tangent(e, input("u"), input("v")), {{"u", dg.interpolate(0)}, {"v", dg.interpolate(3)}})
        .values();
  };
  CHECK(at_zero(maximum(input("u"))) == std::vector{3.0});
  CHECK(magnitude(at_zero(length(stack({input("u"), input("u")})))) == 0);
}

TEST_CASE("a host function has no tangent, and is never taken for a constant") {
  const Discretization dg(rough_box(1, 2), 1, on_host());
  int calls = 0;
  CHECK_THROWS_WITH(dg.evaluate(tangent(counted(input("u"), calls), input("u"), input("v")),
                                {{"u", noise(dg)}, {"v", noise(dg)}}),
                    says("'counted' has no derivative"));
}
