#include <numeric>

#include <opflow/core/expr/parser.hpp>
#include <opflow/core/expr/tangent.hpp>
#include <opflow/solver/linear/linear_solver.hpp>
#include <opflow/solver/sample.hpp>
#include <opflow/solver/stepping/stepper.hpp>
#include <opflow/solver/table.hpp>

#include "support/catch.hpp"
#include "support/equations.hpp"
#include "support/errors.hpp"
#include "support/solving.hpp"
#include "support/specimens.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// A vertex, a point on a face, and others all over the unit box.
Stations scattered(int dimension, int count) {
  Stations stations{{{0, 0, 0}, {0.5, 0.5, 0.5}, {0.5, 0.3, 0.6}}};
  for (int i = 3; i < count; ++i)
    stations.points.push_back({std::fmod(i * 0.618, 1), std::fmod(i * 0.377, 1), std::fmod(i * 0.213, 1)});
  for (Point& point : stations.points) std::fill(point.begin() + dimension, point.end(), 0);
  return stations;
}

/// Source i has the amplitude cos(i) t.
Expr sources_at(const Stations& stations, int dimension) {
  Expr sum = 0;
  for (int i = 0; const Point& point : stations.points)
    sum += point_source(std::cos(i++) * t(), stack({point.begin(), point.begin() + dimension}));
  return sum;
}

/// For any u, the integral of u times the sources is the sum of the amplitudes times u at their points.
void check_transpose(const Discretization& dg, int count) {
  const int d = dg.mesh().dimension();
  const Stations stations = scattered(d, count);
  const Field u = noise(dg);
  const std::vector<double> probed = sample(dg, input("u"), stations, {{"u", u}}), nodal = u.values();
  double expected = 0;
  for (int i = 0; i < count; ++i) expected += 2 * std::cos(i) * probed[i];
  const Field sources = dg.evaluate(sources_at(stations, d), {{"t", 2.0}});
  const std::vector<double> tested = dg.evaluate(mass(input("s")), {{"s", sources}}).values();
  CHECK(std::inner_product(tested.begin(), tested.end(), nodal.begin(), 0.0) ==
        Approx(expected).epsilon(0).margin(1e-11));
}

/// p after so long, at a distance from a source f(t) in p_t + u_x = f δ, u_t + p_x = 0. It is f(t - distance)
/// / 2.
std::vector<double> sound_from(const Expr& wavelet, double end, const Stations& stations,
                               RunReport* report = nullptr) {
  const Discretization dg(box_mesh({.cells = {16}, .lower = {-1}, .upper = {1}}), 6, on_host());
  ConservationLaw law = acoustics(1);
  law.boundaries = {{"default", {{"p", 0}, {"u", 0}}}};
  law.rhs = {{"p", point_source(wavelet, 0.03)}};
  State state(dg, {{"p", 0}, {"u", 0}});
  const RunReport run = Stepper(lsrk4(), right_hand_side(law), automatic_step(law)).advance(state, end);
  if (report) *report = run;
  return sample(state, input("p"), stations);
}

}  // namespace

TEST_CASE("a point source is the transpose of a probe, on any shape and at vertices and faces") {
  std::vector<Specimen> specimens = all_shapes(kAnyForm);
  specimens.insert(specimens.end(), {bent_simplices(2), bent_simplices(3)});
  const Specimen specimen = GENERATE_COPY(from_range(specimens));
  CAPTURE(specimen);
  check_transpose({specimen.mesh(2), 2, on_host()}, 12);
}

TEST_CASE("each mapping finds the sources of a mixture among its many elements", "[oclgrind]") {
  const DiscretizationOptions options = GENERATE(from_range(backends({"lanes", "tiles", "mma"})));
  CAPTURE(options.mapping);
  const Mesh mesh = sample_mesh({.kind = Cells::Mixed2, .form = Form::Curved, .cells = 12, .partly = true});
  const Expr sources = sources_at(scattered(2, 9), 2),
             both = stack({x() + sources, point_source(3, stack({0.9, 0.1}))});
  const std::vector<double> expected =
      Discretization(mesh, 2, on_host()).evaluate(both, {{"t", 2.0}}).values();
  CHECK(distance(Discretization(mesh, 2, options).evaluate(both, {{"t", 2.0}}).values(), expected) <
        1e-13 * magnitude(expected));
}

TEST_CASE("hundreds of sources add two small kernels to a stage, and no array of the mesh's size") {
  check_transpose({rough_box(2, 8), 3, on_host()}, 300);
  if (!has_opencl()) return;
  const State state({rough_box(2, 64), 3}, {{"u", 0}});
  const auto step_with = [&](int count) {
    ConservationLaw law = advection(2);
    if (count > 0) law.rhs = {{"u", sources_at(scattered(2, count), 2)}};
    return Stepper(lsrk4(), right_hand_side(law), 1e-3).explain(state);
  };
  const Explanation none = step_with(0), few = step_with(3), many = step_with(300);
  CHECK(few.kernels == none.kernels + 2 * 5);
  CHECK(many.kernels == few.kernels);
  CHECK(few.peak_bytes - none.peak_bytes < state.discretization().node_count());  // A byte for each node.;
}

TEST_CASE("a source takes its amplitude at its point, and combines as any value on the volume does") {
  const DType precision = GENERATE(DType::Float64, DType::Float32);
  const Discretization dg(box_mesh({.cells = {4}}), 2, on_host(precision));
  const Expr figures = parse(
      "$1 = point_source(2, 0.3); $2 = point_source(c, 0.8);"
      "[integral(point_source(-c * u / (1 + x), 0.5)), integral(c * $1 - $2), integral(integral($1) * $1),"
      " probe($1, 0.4) - probe(point_source(2, 0.4), 0.3), sum(interior($1)) - sum(interior($1 + 0.5 * x)) + "
      "2, "
      "imag(integral(point_source(complex(1, c), 1)))]");
  const Fields given{{"u", dg.interpolate(x() * (1 + x()))}, {"c", 3.0}};
  CHECK(distance(dg.evaluate(figures, given).values(), {-1.5, 3, 4, 0, 0, 3}) <
        (precision == DType::Float64 ? 1e-13 : 1e-4));
  const Parts error = parts_of_error([&] { dg.evaluate(point_source(1, 1.5)); });
  CHECK_THAT(error[0], says("point_sources_test.cpp"));
  CHECK(error[1] == "the source at (1.5) is outside the mesh");
}

TEST_CASE("a wavelet travels as Green's function says, at the stable step") {
  const Stations line = stations_on_line({0.3}, {0.9}, 25);
  RunReport report;
  const std::vector<double> found = sound_from(ricker(t(), 2), 1.3, line, &report);
  std::vector<double> expected;
  for (const Point& point : line.points) {
    const double s = std::numbers::pi * 2 * (1.3 - (point[0] - 0.03) - 0.75);
    expected.push_back((1 - 2 * s * s) * std::exp(-s * s) / 2);
  }
  CHECK(distance(found, expected) < 1e-4);
  CHECK(report.steps < 600);  // Half the stable step makes about 400.
}

TEST_CASE("the automatic step misses no late and brief pulse, of a formula or of a table") {
  // Each has the integral 1, and nothing else limits the step.
  const Expr pulse = GENERATE(100 * std::sqrt(std::numbers::pi) * gaussian_pulse(t(), 100, 70),
                              table({0, 70, 70.001, 70.002, 99}, {0, 0, 1000, 0, 0}, t()),
                              table({0, 1e-3, 2e-3}, {0, 1000, 0}, t() - 70));
  State state({box_mesh({.cells = {2}}), 1, on_host()}, {{"u", 0}});
  const RunReport report =
      Stepper(lsrk4(), {{"u", point_source(pulse, 0.3)}}, AutomaticStep()).advance(state, 100.0);
  CHECK(state.evaluate(integral(input("u"))).value() == Approx(1).epsilon(2e-3));
  CHECK(report.steps < 1000);
}

TEST_CASE("wavelets peak at 1 after their delay, and start from nearly 0") {
  const Discretization dg(box_mesh({.cells = {1}}), 1, on_host());
  const auto at = [&](double time) {
    return dg
        .evaluate(
            parse(
                "[ricker(t, 5), gaussian_pulse(t, 5), gaussian_derivative(t, 5, 0.3 + sqrt(0.5) / (5 * pi)),"
                " tone_burst(t, 1 / 0.24, 2.5)]"),
            {{"t", time}})
        .values();
  };
  CHECK(distance(at(0.3), {1, 1, 1, 1}) < 1e-14);
  CHECK(magnitude(at(0)) < 1e-8);
  CHECK(magnitude(at(0.7)) < 1e-8);
  CHECK_THROWS_WITH(parse("ricker(t, 0)"), says("the frequency of a wavelet is 0"));
}

TEST_CASE("a table is linear between its rows and constant beyond them, and has a slope", "[oclgrind]") {
  const Discretization dg(box_mesh({.cells = {4}}), 2, GENERATE(from_range(backends())));
  const auto f = [](const Expr& at) { return table({0, 0.25, 0.5, 2}, {1, 2, 0, 3}, at); };
  const Expr values = f(t() * stack({-1, 0.125, 0.25, 1, 2, 9}));
  CHECK(distance(dg.evaluate(stack({values, tangent(values, t(), 1)}), {{"t", 1.0}}).values(),
                 {1, 1.5, 2, 1, 3, 3, 0, 0.5, -2, 2, 4, 0}) < 1e-14);
  CHECK(dg.evaluate(integral(f(x()))).value() == Approx(0.375 + 0.25 + 0.25));
  CHECK_THROWS_WITH(table({0, 0}, {1, 2}, t()), says("entry 1 of the table"));
}

TEST_CASE("a steady source gives Green's function of the Laplacian, by multigrid and by Newton's method") {
  const Expr u = input("u"), green = -log(hypot(x() - 0.5, y() - 0.45)) / (2 * pi());
  // With w = u + u² / 2, the nonlinear equation is the linear one.
  const bool is_linear = GENERATE(true, false);
  const Expr exact = is_linear ? green : sqrt(1 + 2 * green) - 1;
  const ConservationLaw law{.fields = {u},
                            .rhs = {{"u", point_source(1, stack({0.5, 0.45}))}},
                            .boundaries = {{"default", {{"u", exact}}}},
                            .viscous_flux = {{"u", is_linear ? grad(u) : (1 + u) * grad(u)}},
                            .viscous_scheme = ViscousScheme::InteriorPenalty};
  State state({box_mesh({.cells = {6, 6}}), 3, on_host()}, {{"u", 0}});
  solve_steady(right_hand_side(law), state, {.preconditioner = SolverOptions::Preconditioner::Multigrid});
  const Stations far = stations_on_line({0.1, 0.9}, {0.9, 0.85}, 7);
  CHECK(distance(sample(state, u, far), sample(state, exact, far)) < 2e-4);
}

TEST_CASE("samples are probes, and a point outside the mesh is refused by its place", "[oclgrind]") {
  const State state({rough_box(2, 12), 2, GENERATE(from_range(backends()))},
                    {{"p", x() * y()}, {"v", stack({x(), 1 - y()})}});
  Stations stations = scattered(2, 2000);
  std::vector<double> velocities, products;
  for (const Point& at : stations.points) {
    velocities.insert(velocities.end(), {at[0], 1 - at[1]});
    products.insert(products.end(), {at[0] * at[1], at[0]});
  }
  CHECK(distance(sample(state, input("v"), stations), velocities) < 1e-13);
  CHECK(distance(sample(state, complex(input("p"), grad(input("p"))[1]), stations), products) < 1e-12);
  stations = {{{0.5, 0.5}, {0.5, 1.25}}, {"A", "B"}, {"row 1", "row 2"}};
  const Parts error = parts_of_error([&] { sample(state, input("p"), stations); });
  CHECK(error[0] == "row 2");
  CHECK(error[1] == "the point 'B' at (0.5, 1.25) is outside the mesh");
}
