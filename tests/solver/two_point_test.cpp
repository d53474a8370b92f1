// Flux differencing, and finite volumes on subcells.
#include <opflow/core/element/reference_element.hpp>
#include <opflow/core/expr/pairs.hpp>
#include <opflow/core/expr/tangent.hpp>
#include <opflow/solver/laws/flux_terms.hpp>
#include <opflow/solver/stepping/stepper.hpp>

#include "support/catch.hpp"
#include "support/errors.hpp"
#include "support/shapes.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

constexpr double kGamma = 1.4;

/// With Ranocha's flux, between nodes and on faces.
struct RanochaGas {
  ConservationLaw law() const {
    const Expr n = normal(), mass = log_mean(rho) * dot(avg(u), n);
    const Expr kinetic = dot(interior(u), exterior(u)) / 2;
    const Expr work = dot(interior(p) * exterior(u) + exterior(p) * interior(u), n) / 2;
    const ConservationLaw::Table flux{
        {"rho", mass},
        {"m", mass * avg(u) + avg(p) * n},
        {"E", mass * (kinetic + 1 / ((kGamma - 1) * log_mean(rho / p))) + work}};
    return {.fields = {rho, m, energy},
            .numerical_flux = flux,
            .wave_speed = abs(dot(u, n)) + sqrt(kGamma * p / rho),
            .two_point_flux = flux};
  }

  /// Each node's rate of the entropy -rho s / (gamma - 1).
  Expr entropy_rate(const NamedExprs& rates) const {
    const Expr s = log(p) - kGamma * log(rho), beta = rho / p;
    return ((kGamma - s) / (kGamma - 1) - beta * dot(u, u) / 2) * rates[0].second +
           beta * dot(u, rates[1].second) - beta * rates[2].second;
  }

  Expr rho = input("rho"), m = input("m"), energy = input("E");
  Expr u = m / rho, p = (kGamma - 1) * (energy - dot(m, u) / 2);
};

/// With no smoothness at all, unless `roughness` is 0.
Fields gas_state(const Discretization& dg, double roughness) {
  const Shape vector = dg.mesh().dimension() == 1 ? Shape{} : Shape{dg.mesh().dimension()};
  const auto around = [&](double mean, const Shape& shape, unsigned seed) {
    const Field values = noise(dg, shape, seed);
    std::vector<double> moved = values.values();
    for (double& value : moved) value = mean + roughness * value;
    return dg.field(moved, shape);
  };
  return {{"rho", around(1, {}, 1)}, {"m", around(0.3, vector, 2)}, {"E", around(3, {}, 3)}};
}

/// Segments, and curved quadrilaterals and hexahedra beside straight ones.
Mesh mesh_with_lines(int dimension) {
  if (dimension == 1) return periodic_box(1, 5);
  return sample_mesh({dimension == 2 ? Cells::Quadrilaterals : Cells::Hexahedra, Form::Curved, 3,
                      /*periodic=*/true, /*partly=*/true});
}

NamedExprs blended(const ConservationLaw& law, const Expr& share) {
  return rates_of(*right_hand_side(law).law(), share);
}

/// rho, the momentum and E of the weak blast wave in Trixi.jl's elixir_euler_ec.
std::vector<double> weak_blast(const Point& at, int dimension) {
  const double r = std::sqrt(points::dot(at, at)), rho = r > 0.5 ? 1 : 1.1691, speed = r > 0.5 ? 0 : 0.1882;
  std::vector<double> state{rho};
  for (int axis = 0; axis < dimension; ++axis)
    state.push_back(rho * speed * (r > 0 ? at[axis] / r : axis == (dimension == 2 ? 0 : 2)));
  state.push_back((r > 0.5 ? 1 : 1.245) / (kGamma - 1) + rho * speed * speed / 2);
  return state;
}

/// That state at the nodes of `element` in each cell of a box. Those on the blast's edge lie exactly there.
std::vector<double> weak_blast_on(const Mesh& box, const ReferenceElement& element) {
  std::vector<double> values;
  for (std::int64_t e = 0; e < box.element_count(); ++e)
    for (int node = 0; node < element.nodes; ++node) {
      Point at{};
      for (int corner = 0; corner < element.points.columns; ++corner)
        for (int axis = 0; axis < element.dimension; ++axis)
          at[axis] += element.points(node, corner) * box.vertex(e, corner)[axis];
      for (double& c : at) c = std::round(c * 0x1p40) / 0x1p40;
      std::ranges::copy(weak_blast(at, element.dimension), std::back_inserter(values));
    }
  return values;
}

}  // namespace

TEST_CASE("the logarithmic mean is right to round-off at any distance") {
  for (const DType precision : {DType::Float64, DType::Float32})
    for (const DiscretizationOptions& options : backends({"lanes", "tiles"}, precision)) {
      const Discretization dg(periodic_box(1, 100), 1, options);
      const double rounding = precision == DType::Float64 ? 0x1p-52 : 0x1p-23;
      std::vector<double> a, b;
      for (int i = 0; i < 200; ++i) {
        a.push_back(static_cast<float>(std::pow(10.0, i % 21 - 10)));
        b.push_back(a.back() * (1 + (i % 50 == 0 ? 0 : std::pow(1.25, i - 160))));
      }
      const Fields given{{"a", dg.field(a)}, {"b", dg.field(b)}};
      b = given.at("b").values();
      const std::vector<double> mean = dg.evaluate(log_mean(input("a"), input("b")), given).values();
      CHECK(mean == dg.evaluate(log_mean(input("b"), input("a")), given).values());
      for (int i = 0; i < 200; ++i) {
        const long double step = static_cast<long double>(b[i]) - a[i];
        CAPTURE(a[i], b[i]);
        CHECK(std::abs(mean[i] / (step == 0 ? a[i] : step / std::log1p(step / a[i])) - 1) < 3 * rounding);
      }
    }
}

TEST_CASE("the logarithmic mean changes as its integral form does") {
  // The mean is the integral of a^s b^(1 - s) over s from 0 to 1.
  const double ratio = GENERATE(1.0, 1 + 1e-9, 1.019, 1.021, 3.0, 0.01);
  double expected = 0;
  for (int i = 0, steps = 100000; i < steps; ++i)
    expected += (i + 0.5) / steps * std::pow(ratio, (i + 0.5) / steps - 1) / steps;
  const Discretization dg(periodic_box(1, 2), 1, on_host());
  const auto change = [&](const Path& path) { return dg.evaluate(tangent(path), {{"a", ratio}}).value(); };
  CHECK(change([](const Expr& s) { return log_mean(input("a") + s, 1); }) == Approx(expected).epsilon(1e-9));
  CHECK(change([](const Expr& s) { return log_mean(1, input("a") + s); }) == Approx(expected).epsilon(1e-9));
}

TEST_CASE("flux differencing conserves the totals and the entropy, and subcells only destroy entropy") {
  const auto [dimension, order] =
      GENERATE(table<int, int>({{1, 1}, {1, 4}, {2, 1}, {2, 3}, {2, 6}, {3, 2}, {3, 3}}));
  CAPTURE(dimension, order);
  const RanochaGas gas;
  const Discretization dg(mesh_with_lines(dimension), order, on_host());
  const Fields state = gas_state(dg, 0.4);
  const auto share_of_total = [&](const Expr& e) {
    return dg.evaluate(sum(element_integral(e)) / integral(length(e)), state).values();
  };
  const NamedExprs plain = right_hand_side(gas.law()).results();
  const NamedExprs mixed = blended(gas.law(), abs(sin(40 * element_mean(gas.rho))));
  for (const NamedExprs& rates : {plain, mixed})
    for (const auto& [name, rate] : rates) CHECK(magnitude(share_of_total(rate)) < 1e-14);
  CHECK(magnitude(share_of_total(gas.entropy_rate(plain))) < 1e-14);
  CHECK(share_of_total(gas.entropy_rate(mixed))[0] < -1e-3);
}

TEST_CASE("flux differencing and subcells keep a uniform flow on curved elements") {
  const auto [dimension, order] = GENERATE(table<int, int>({{1, 3}, {2, 2}, {2, 5}, {3, 2}, {3, 3}}));
  const Discretization dg(mesh_with_lines(dimension), order, on_host());
  for (const double share : {0.0, 1.0})
    for (const auto& [name, rate] : blended(RanochaGas().law(), share))
      CHECK(magnitude(dg.evaluate(rate, gas_state(dg, 0)).values()) < 1e-11);
}

TEST_CASE("a symmetric flux gives the same sums from one side") {
  const Discretization dg(mesh_with_lines(GENERATE(1, 2, 3)), GENERATE(2, 3), on_host());
  const Expr flux = RanochaGas().law().two_point_flux.at("m");
  const Fields state = gas_state(dg, 0.4);
  for (const auto sum : {flux_differences, subcell_differences})
    CHECK(distance(dg.evaluate(sum(flux, Pairs::Symmetric), state).values(),
                   dg.evaluate(sum(flux, Pairs::OneSided), state).values()) < 1e-11);
}

TEST_CASE("differences of the mean flux are the divergence, also with a coefficient outside the mean") {
  const Discretization dg(sample_mesh({Cells::Quadrilaterals}), 4, on_host());
  const Expr u = input("u"), velocity = stack({1 + y(), x() * x()});
  const Fields state{{"u", dg.interpolate(x() * y())}};
  const Expr flux = avg(u) * dot(velocity, normal());
  const Expr found = flux_differences(flux) + lumped_lift(between_equals(flux));
  CHECK(magnitude(dg.evaluate(found - (y() * (1 + y()) + pow(x(), 3)), state).values()) < 1e-12);
  CHECK(magnitude(dg.evaluate(consistent_flux(flux) - u * velocity, state).values()) < 1e-15);
}

TEST_CASE("a weak blast has the errors that Trixi.jl stores") {
  // From its tests at 37ff4ac (MIT licence).
  const auto [dimension, cells, cfl, stored] = GENERATE(table<int, int, double, std::vector<double>>(
      {{2, 32, 1.0, {0.061751715597716854, 0.05018223615408711, 0.05018989446443463, 0.225871559730513}},
       {3,
        8,
        1.3,
        {0.02526341317987378, 0.016632068583699623, 0.016632068583699623, 0.01662548715216875,
         0.0913477018048886}}}));
  const ElementShape shape = dimension == 2 ? ElementShape::quadrilateral() : ElementShape::hexahedron();
  const Mesh box = box_mesh({.cells = std::vector(dimension, cells),
                             .lower = std::vector(dimension, -2.0),
                             .upper = std::vector(dimension, 2.0),
                             .periodic = {true},
                             .element = dimension == 2 ? "quadrilateral" : "hexahedron"});
  const Discretization dg(box, 3);
  const ReferenceElement &element = reference_element(shape, 3, true),
                         &rule = reference_element(shape, 6, true);
  const int entries = dimension + 2;

  const RanochaGas gas;
  const Expr q = input("q");
  std::vector<Expr> momentum, all{gas.rho};
  Expr speeds = 0;
  for (int axis = 0; axis < dimension; ++axis) {
    momentum.push_back(q[1 + axis]);
    all.push_back(gas.m[axis]);
    speeds = speeds + element_maximum(abs(gas.u[axis]) + sqrt(kGamma * gas.p / gas.rho));
  }
  all.push_back(gas.energy);
  State state(dg, {{"rho", q[0]}, {"m", stack(momentum)}, {"E", q[entries - 1]}},
              {{"q", dg.field(weak_blast_on(box, element), Shape{entries})}});
  ConservationLaw law = gas.law();
  law.shock_capturing = ShockCapturing::Never;
  while (state.time() < 0.4 - 1e-12) {
    const double dt = std::min(cfl / cells / state.evaluate(maximum(speeds)).value(), 0.4 - state.time());
    Stepper(lsrk4(), right_hand_side(law), dt).advance(state, Steps{state.step() + 1});
  }

  const std::vector<double> found = state.evaluate(stack(all)).values(), start = weak_blast_on(box, rule);
  const Matrix to_rule = element.interpolation(rule.points);
  for (int entry = 0; entry < entries; ++entry) {
    double squares = 0;
    for (std::int64_t e = 0; e < box.element_count(); ++e)
      for (int point = 0; point < rule.nodes; ++point) {
        double error = -start[(e * rule.nodes + point) * entries + entry];
        for (int node = 0; node < element.nodes; ++node)
          error += to_rule(point, node) * found[(e * element.nodes + node) * entries + entry];
        squares += rule.weights[point] * error * error;
      }
    CHECK(std::sqrt(squares / static_cast<double>(box.element_count())) ==
          Approx(stored[entry]).epsilon(0).margin(1e-11));
  }
}

TEST_CASE("a two-point flux is refused where elements have no lines") {
  const Discretization dg(
      sample_mesh({GENERATE(Cells::Triangles, Cells::Mixed2), Form::Affine, 4, /*periodic=*/true}), 2,
      on_host());
  CHECK_THROWS_WITH(bind(right_hand_side(RanochaGas().law()), dg)(gas_state(dg, 0)),
                    says("two-point flux") && says("give flux"));
}
