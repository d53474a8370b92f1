#include <opflow/core/expr/tangent.hpp>

#include <opflow/core/base/error.hpp>
#include <opflow/core/compile/inline_function.hpp>
#include <opflow/core/expr/dependence.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/expr/pairs.hpp>
#include <opflow/solver/linear/linear_solver.hpp>
#include <opflow/solver/packing.hpp>
#include <opflow/solver/routine.hpp>
#include <opflow/solver/stepping/stepper.hpp>

#include "probes.hpp"
#include "support/catch.hpp"
#include "support/curved.hpp"
#include "support/differences.hpp"
#include "support/equations.hpp"
#include "support/interfaces.hpp"
#include "support/shapes.hpp"
#include "support/solving.hpp"
#include "support/transposes.hpp"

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

Fields noisy_arguments(const Discretization& dg) { return {{"u", noise(dg)}, {"change", noise(dg, {}, 2)}}; }

/// Whether two expressions agree, up to the rounding of a few derivatives.
void check_same(const Expr& found, const Expr& expected, const Discretization& dg, const Fields& arguments) {
  CAPTURE(to_string(found));
  const std::vector<double> values = dg.evaluate(expected, arguments).values();
  CHECK(magnitude(values) > 0);
  CHECK(distance(dg.evaluate(found, arguments).values(), values) < 1e-12 * magnitude(values));
}

/// A use of the operation on a 2-D mesh at order 1, through which a change of u passes. The compiler asks for
/// one of each new operation. Null past the last operation, and 0 for those that have no tangent.
std::optional<Expr> use_of_operation(Op op) {
  const Expr u = input("u"), s = u * u + x(), w = stack({s, sin(u)}), m = outer(w, stack({u, y()}));
  const Boundaries sides{{"xmin", {{"u", u * u}}}, {"default", {}}};
  const auto of = [&](const Expr& a, const Attribute& attribute = {}) {
    return Expr(op, {a}, attribute, {});
  };
  switch (op) {
    using enum Op;
    case Literal:
    case Input:
    case Pointwise:
    case Coordinate: return 2 * s;
    case Cast: return cast(s, DType::Complex128) * cast(4 * u, DType::Int32);
    case Annotate: return annotate(s, Shape{});
    case Stack:
    case Index: return w[1];
    case Identity: return s * identity(2);
    case Dot:
    case Outer:
    case Cross: return Expr(op, {w, stack({u, exp(u)})}, {}, {});
    case Transpose:
    case Trace: return of(m);
    case Normal:
    case FaceArea:
    case HeightRatio:
    case FacesForward: return exterior(s * Expr(op, {}, {}, {}), sides);
    case ElementVolume:
    case PenaltyVolume:
    case Order:
    case ModeDegree:
    case SumsByParts:
    case IsStraight: return s * (1 + Expr(op, {}, {}, {}));
    case InRegion: return where(in_region("odd"), s, u);
    case Distance: return s * (1 + opflow::distance("xmin"));
    case Length:
    case Grad:
    case Div:
    case Curl:
    case WeakGrad:
    case WeakDiv:
    case WeakCurl:
    case Mass:
    case ToModes:
    case FromModes:
    case InverseMass:
    case Interior:
    case ElementIntegral:
    case ElementSum:
    case ElementMaximum:
    case ElementMinimum:
    case NodalValues:
    case Integral:
    case Norm:
    case Sum:
    case Maximum:
    case Minimum: return of(w);
    case Project:
    case OnQuadrature: return project(on_quadrature(s, 4));
    case ApplyMatrix: return Expr(op, {s, outer(stack({1, 2, 3}), stack({2, 0, 1}))}, {}, {});
    case Exterior:
    case Jump:
    case Avg: return Expr(op, {w, sides.expr()}, {}, {});
    case Across: return of(jump(s, sides) * interior(element_mean(u))) + of(normal()[0] * element_mean(u));
    case Lift:
    case Boundaries:
    case Condition:
    case State: return lift(exterior(s, sides));
    case OnBoundary: return integral(of(s, std::string("xmax")));
    case Covered: return where(of(sides.expr(), std::string("xmin")), interior(s), interior(u));
    case Probe: return probe(w, stack({0.3, 0.4}));
    case PointSource: return point_source(w, stack({0.3, 0.4}));
    case Any:
    case All: return where(of(u > 0), s, u);
    case Keep: return exterior(keep(interior(s) * element_mean(u), "on faces") + keep(s, "s"), sides);
    case Store: return exterior(stored(s, "s"), sides) + interior(of(s * u, std::string()));
    case Field: return exterior(of(stored(s, "s"), std::string("u")), sides);
    case Expect: return volume_value(integral(s));
    case Tangent:
    case Perturbation: return tangent(length(grad(s)), grad(s), w);
    case Adjoint:
    case List: return adjoint(lift(jump(s, sides)) * div(w), u, s);
    case Rule:
    case Placeholder:
      return with_derivatives(sin(s), {s},
                              {[&](const std::vector<Expr>& d) { return cos(s) * d[0]; },
                               [&](const Expr& weight) { return std::vector{cos(s) * weight}; }});
    case HasLines:
    case Axis:
    case FluxDifferences:
    case SubcellDifferences:
    case Partner:
    case PairNormal: {
      const Expr flux = log_mean(4 + s) * dot(avg(w), normal());
      return where(has_lines(), flux_differences(flux) + subcell_differences(flux), along_first_axis(flux));
    }
    case Call:  // tests/backends/procedure_test.cpp and tests/potentials have those that give one.
    case HostCall:
    case Load:
    case Slice:
    case Sweep:
    case LoopReduction: return Expr(0);
  }
  return std::nullopt;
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
  const Discretization dg(
      GENERATE(rough_box(2, 2), bent_box(2, 2, 2), sample_mesh({Cells::Quadrilaterals, Form::General}),
               sample_mesh({Cells::Mixed2, Form::General})),
      2, on_host());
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

TEST_CASE("the tangent passes through sums over pairs") {
  const Discretization dg(
      GENERATE(periodic_box(1, 3), sample_mesh({Cells::Quadrilaterals, Form::Curved, 3, /*periodic=*/true})),
      3, on_host());
  const Expr flux = log_mean(2 + input("u")) * dot(avg(position(dg.mesh().dimension())), normal());
  check_tangent(flux_differences(flux) + subcell_differences(flux, Pairs::OneSided) + lumped_lift(flux), dg,
                noise(dg), noise(dg, {}, 2));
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

TEST_CASE("every operation passes a tangent on and an adjoint back, on straight and on curved elements") {
  const Discretization dg(GENERATE(rough_box(2, 2), bent_box(2, 2, 2)), 1, on_host());
  for (int i = 0; const std::optional<Expr> e = use_of_operation(static_cast<Op>(i)); ++i) {
    if (*e == Expr(0)) continue;
    CAPTURE(i);
    CHECK(contains(*e, static_cast<Op>(i)));
    CHECK(magnitude(dg.evaluate(tangent(*e, input("u"), input("change")), noisy_arguments(dg)).values()) > 0);
    check_tangents({{"e", *e}}, dg, noisy_arguments(dg));
    check_adjoint({{"e", *e}}, dg, {{"u", noise(dg)}});
  }
}

TEST_CASE("every function has a tangent for each kind of operand that it takes, and so has its tangent") {
  const Discretization dg(rough_box(1, 5), 2, on_host());
  const Expr u = input("u"), a = 0.5 + 0.4 * u, b = 0.6 - 0.3 * u * x();
  for (const Function f : all_functions())
    for (const Expr& imaginary : {Expr(0), u * u - 0.3}) {
      const auto number = [&](const Expr& real) {
        return imaginary == Expr(0) ? real : complex(real, imaginary);
      };
      std::vector<Expr> operands{number(f == Function::Acosh ? 1 + a : a), number(b), u};
      if (is_logical(f) || f == Function::Where) operands[0] = a > b;
      if (is_logical(f)) operands[1] = u > 0;
      operands.resize(arity(f), u);
      const Expr e = a * Expr(Op::Pointwise, operands, f, {});
      try {
        dg.evaluate(e, noisy_arguments(dg));
      } catch (const TypeError&) {
        CHECK(imaginary != Expr(0));
        continue;
      }
      check_tangents({{"first", e}, {"second", tangent(e, u, x())}}, dg, noisy_arguments(dg));
      check_adjoint({{"first", e}, {"second", adjoint(e, u)}}, dg, {{"u", noise(dg)}});
    }
}

TEST_CASE("a complex field has a tangent, also where it lies on an axis") {
  const Discretization dg(rough_box(1, 4), 2, on_host());
  const Expr z = input("z"), dz = input("change"), u = input("u");
  const Fields real = noisy_arguments(dg);
  for (const Expr& value : {complex(2 + u, 0), complex(0, 2 + u), complex(u - 2, u)}) {
    const Fields given{{"z", dg.evaluate(value, real)}, {"change", dg.evaluate(complex(dz, 1 - u), real)}};
    check_same(tangent(log(z), z, dz), dz / z, dg, given);
    check_same(tangent(sqrt(z), z, dz), dz / (2 * sqrt(z)), dg, given);
    check_same(tangent(pow(3, z - input("same")), z, dz), std::log(3.0) * dz, dg,
               merged(given, {{"same", given.at("z")}}));
    check_tangents({{"e", lift(jump(z * abs(z), {{"default", {{"z", conj(z) * z}}}})) + norm(z)}}, dg, given,
                   "z");
  }
}

TEST_CASE("a tangent may be taken by the time, a parameter, a coordinate or any other subexpression") {
  const Discretization dg(GENERATE(rough_box(2, 2), bent_box(2, 2, 2)), 2, on_host());
  const Expr u = input("u"), v = input("change"), c = input("c"), n = normal();
  const Fields given{{"u", noise(dg)}, {"change", noise(dg, {}, 2)}, {"c", 0.7}, {"t", 0.3}};
  const Boundaries sides{{"default", {{"u", c * sin(t())}}}};
  check_same(tangent(lift(exterior(u, sides)), t(), 2),
             lift(2 * c * cos(t()) * Expr(Op::Covered, {sides.expr()}, std::string("default"), {})), dg,
             given);
  check_same(tangent(integral(exp(c * u)), c, 1), integral(u * exp(c * u)), dg, given);
  check_same(tangent(sin(x() * y()), x(), u), y() * cos(x() * y()) * u, dg, given);
  // The compiler folds these away, or merges them with other values.
  check_same(tangent(pow(-u, 3) + u, -u, v), 3 * u * u * v, dg, given);
  check_same(tangent(dot(curl(u), grad(v)), curl(u), grad(v)), dot(grad(v), grad(v)), dg, given);
  check_same(tangent(exp(0 * u) * u, 0 * u, v), u * v, dg, given);
  // A change on faces, which the outer trace leaves as it is.
  check_same(exterior(tangent(u * dot(grad(u), n), grad(u), jump(v, sides) * n), sides),
             exterior(u, sides) * jump(v, sides), dg, given);
  // A change that is one number is still integrated on its value's grid.
  const Expr on_grid = on_quadrature(interior(u), 3);
  check_same(tangent(lift(on_grid + c), c, 1), lift(on_grid + 1) - lift(on_grid), dg, given);
}

TEST_CASE("nested tangents keep their variables apart, also once those are replaced") {
  const Discretization dg(rough_box(1, 3), 2, on_host());
  const Expr u = input("u"), v = input("change");
  const Expr outer =
      tangent([&](const Expr& r) { return (u + r) * tangent([&](const Expr& s) { return u + r + s; }); });
  check_same(outer * v, v, dg, noisy_arguments(dg));
  const NamedExprs product{{"e", tangent(sin(u) * v, u, 1)}};
  check_same(substitute(product, {{"u", v}})[0].second, cos(v) * v, dg, noisy_arguments(dg));
  check_same(substitute(product, {{"u", 0.0}})[0].second, v, dg, noisy_arguments(dg));
}

TEST_CASE("traces and materials treat a tangent as they do the formula that it equals") {
  const Discretization dg(GENERATE(periodic_box(2, 2), Mesh(box_with_plate(2))), 2, on_host());
  const Expr u = input("u"), v = input("change");
  const Boundaries sides = dg.mesh().periodic_pairs() > 0
                               ? Boundaries{{"default", {}}}
                               : Boundaries{{"plate", {{"u", u * u}}}, {"default", {}}};
  const Expr singular = where(x() > 0.5, log(x() - 0.5), 2 + x());
  for (const Expr& factor : {face_area(), interior(element_volume() * (1 + element_mean(x()))), singular})
    check_same(exterior(tangent(factor * u, u, v), sides), exterior(factor * v, sides), dg,
               noisy_arguments(dg));
  check_same(tangent([&](const Expr& s) { return where(x() > 0.5, s * v * log(x() - 0.5), 0); }),
             where(x() > 0.5, v * log(x() - 0.5), 0), dg, noisy_arguments(dg));
  check_tangents({{"e", lift(jump(singular * u * u, sides))}}, dg, noisy_arguments(dg));
}

TEST_CASE("a branch that is not taken adds nothing to a tangent, even where its own is not finite") {
  const Discretization dg(rough_box(1, 6), 2, GENERATE(from_range(backends())));
  const Expr u = input("u"), v = input("change");
  const Expr clipped = max(u, 0), inside = abs(u) < 0.5;
  check_same(
      tangent(stack({where(u > 0, log(clipped), u), pow(clipped, 0.3), asin(max(min(2 * u, 1), -1))}), u, v),
      v * stack({where(u > 0, 1 / u, 1), where(u > 0, 0.3 * pow(u, -0.7), 0),
                 where(inside, 2 / sqrt(1 - 4 * u * u), 0)}),
      dg, noisy_arguments(dg));
}

TEST_CASE("an inline function takes tangents, which keep their operand's dtype") {
  const Expr a = input("a"), b = input("b");
  const auto by_a = [&](const Expr& e) { return tangent(e, a, 1); };
  const NamedExprs results{{"third", by_a(by_a(by_a(sin(a * b))))},
                           {"at zero", by_a(by_a(pow(a - 2, b - 1)))}};
  const InlineFunction::Words found =
      InlineFunction(results, {{"a", {}}, {"b", {}}}).evaluate({{"a", {{.real = 2}}}, {"b", {{.real = 3}}}});
  CHECK(found.at("third")[0].real == Approx(-27 * std::cos(6.0)).epsilon(1e-14));
  CHECK(found.at("at zero")[0].real == 2);
  CHECK(inline_types(results, {{"a", DType::Float32}, {"b", DType::Float32}}).at("third").dtype ==
        DType::Float32);
}

TEST_CASE("a tangent within a rate holds at every stage of a step") {
  const Discretization dg(periodic_box(1, 8), 3, on_host());
  const Expr u = input("u"), flux = u * u * u / 3;
  const auto advanced_with = [&](const Expr& speed) {
    const Boundaries none{{"default", {}}};
    const Expr damping = lift(face_area() * avg(speed, none) * jump(u, none));
    State state(dg, {{"u", 1 + sin(2 * pi() * x()) / 2}});
    Stepper(lsrk4(), {{"u", -speed * grad(u) - damping}}, 1e-3).advance(state, Steps{5});
    return state["u"].values();
  };
  const std::vector<double> expected = advanced_with(u * u);
  CHECK(distance(advanced_with(tangent(flux, u, 1)), expected) < 1e-13);
  CHECK(distance(advanced_with(tangent(flux * u, flux, u)), expected) < 1e-13);
}

TEST_CASE("a tangent is linear in its change, so a solver takes it for a step of Newton's method") {
  const Discretization dg(rough_box(1, 4), 2, on_host());
  const Expr u = input("u"), step = input("step"), residual = u * u * u + 4 * u + integral(u * u) / 8 - x();
  const Fields given{{"u", noise(dg)}};
  const Operator linearised{{"step", residual + tangent(residual, u, step)}};
  const Field found = LinearSolver(bind(linearised, dg), {}, given).solve({{"step", 0.0}}).fields.at("step");
  const Expr left = residual + 3 * u * u * step + 4 * step + integral(u * step) / 4;
  CHECK(magnitude(dg.evaluate(left, merged(given, {{"step", found}})).values()) < 1e-8);
}

TEST_CASE("a change of the wrong type is refused") {
  const Discretization dg(rough_box(2, 2), 1, on_host());
  const Expr u = input("u");
  for (const Expr& change : {grad(u), interior(u), complex(u, u)})
    CHECK_THROWS_WITH(dg.evaluate(tangent(u * u, u, change), noisy_arguments(dg)), says("cannot change by"));
}
