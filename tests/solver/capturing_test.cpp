// Shock capturing for laws that are typed with no word about it.
#include <numbers>

#include <opflow/core/expr/shocks.hpp>
#include <opflow/solver/stepping/stepper.hpp>

#include "support/catch.hpp"
#include "support/equations.hpp"
#include "support/shapes.hpp"
#include "support/solving.hpp"

namespace opflow::test {
namespace {

const Expr kU = input("u");

/// Along x, with the same value outside as inside.
ConservationLaw scalar_law(const Expr& flux, const Expr& slope, int dimension = 1) {
  std::vector<Expr> axis(dimension, 0.0);
  axis[0] = 1.0;
  return {.fields = {kU},
          .flux = {{"u", flux * stack(axis)}},
          .wave_speed = abs(slope * dot(stack(axis), normal())),
          .boundaries = {{"default", {}}}};
}

ConservationLaw burgers_law(int dimension = 1) { return scalar_law(kU * kU / 2, kU, dimension); }

Discretization unit_interval(int cells, int order, bool periodic = false) {
  return {box_mesh({.cells = {cells}, .periodic = {periodic}}), order, on_host()};
}

RunReport advance_by(const ConservationLaw& law, State& state, Until until,
                     const std::vector<Observer>& observers = {}) {
  return Stepper(lsrk4(), right_hand_side(law), automatic_step(law)).advance(state, until, observers);
}

double number(const State& state, const Expr& e) { return state.evaluate(e).value(); }
double l1_distance(const State& state, const Expr& exact) {
  return number(state, integral(on_quadrature(abs(kU - exact), 12)));
}

/// From 1 to 0 at x = 0.3, so that it moves at 1/2.
const Expr kStep = where(x() < 0.3 + t() / 2, 1.0, 0.0);
/// It breaks at t = 1 / (2 pi).
const Expr kSine = 0.5 + sin(2 * pi() * x());

}  // namespace

TEST_CASE("a shock that starts inside an element is captured with any method and any step") {
  using Choice = std::pair<Method, StepSize>;
  const auto [method, step] =
      GENERATE(Choice{lsrk4(), AutomaticStep{}}, Choice{lsrk4(), 2e-3}, Choice{rk4(), AutomaticStep{}},
               Choice{adams_bashforth(2), AutomaticStep{}}, Choice{bs32(), AdaptiveStep{1e-3}},
               Choice{ark3({{"u", -1e-3 * kU}}), AutomaticStep{}});
  CAPTURE(method.name(), step.index());
  State state(unit_interval(21, 3), {{"u", kStep}});
  const RunReport report = Stepper(method, right_hand_side(burgers_law()), step).advance(state, 0.4);
  CHECK(report.capturing_steps == report.steps);
  // A front that is spread over one element errs by a quarter of its length, and the nodes misplace it.
  CHECK(l1_distance(state, kStep) < 0.5 / 21);
  CHECK(number(state, maximum(abs(kU - 0.5))) < 0.56);
}

TEST_CASE("a shock is captured on every shape") {
  const Cells kind = GENERATE(Cells::Triangles, Cells::Quadrilaterals, Cells::Mixed2, Cells::Tetrahedra,
                              Cells::Pyramids, Cells::Prisms, Cells::Hexahedra, Cells::Mixed3);
  const int d = dimension_of(kind), cells = d == 2 ? 6 : 2;
  CAPTURE(kind);
  ConservationLaw law = burgers_law(d);
  law.boundaries = {{"xmin", {{"u", 1}}}, {"default", {}}};
  law.positive = {kU, 1 - kU};
  State state({sample_mesh({.kind = kind, .cells = cells}), 2, on_host()}, {{"u", kStep}});
  const RunReport report = advance_by(law, state, d == 2 ? 0.3 : 0.1);
  CHECK(report.capturing_steps == report.steps);
  CHECK(l1_distance(state, kStep) < 0.5 / cells);
  CHECK(number(state, minimum(kU)) >= 0);
  CHECK(number(state, maximum(kU)) < 1 + 1e-12);
}

TEST_CASE("capturing keeps a uniform flow, and conserves a blast, on curved meshes") {
  const Cells kind = GENERATE(Cells::Triangles, Cells::Quadrilaterals, Cells::Mixed2, Cells::Hexahedra);
  const int d = dimension_of(kind);
  CAPTURE(kind);
  const Discretization dg(sample_mesh({.kind = kind, .form = Form::Curved, .periodic = true}), 2, on_host());
  ConservationLaw law = euler(d);
  law.shock_capturing = ShockCapturing::Always;
  const Expr rho = input("rho"), m = input("m"), energy = input("energy"), drift = 0.3 + 0 * position(d);

  // A rough indicator troubles every element, whatever the flow.
  ConservationLaw troubled = law;
  troubled.shock_indicator = rho + sin(100 * x());
  State uniform(dg, {{"rho", 1}, {"m", drift}, {"energy", 3}});
  advance_by(troubled, uniform, Steps{1});
  CHECK(number(uniform, maximum(abs(rho - 1) + length(m - drift) + abs(energy - 3))) < 1e-12);

  State blast(dg, {{"rho", 1}, {"m", drift}, {"energy", where(x() + y() < 0.7, 100.0, 1.0)}});
  advance_by(law, blast, Steps{1});
  const Expr totals = integral(stack({rho, m[0], energy}));
  const std::vector<double> before = blast.evaluate(totals).values();
  advance_by(law, blast, Steps{3});
  CHECK(distance(blast.evaluate(totals).values(), before) < 1e-12 * magnitude(before));
}

TEST_CASE("a flux that is not convex gives Oleinik's solution") {
  // For u^3 from 1 to -1, a shock at the speed 3/4 leads to -1/2, and a fan to -1.
  const auto [quadrature, offset] = GENERATE(table<int, double>({{0, 0}, {10, 0}, {0, 300}}));
  ConservationLaw law = scalar_law(pow(kU - offset, 3), 3 * pow(kU - offset, 2));
  law.quadrature = quadrature;
  const Expr speed = (x() - 0.2) / t(), exact = offset + where(speed < 0.75, 1, -sqrt(min(speed, 3) / 3));
  const Expr initial = offset + where(element_mean(x()) < 0.2, 1.0, -1.0);
  const auto error = [&](int cells) {
    State state(unit_interval(cells, 2), {{"u", initial}});
    advance_by(law, state, 0.2);
    return l1_distance(state, exact);
  };
  const double coarse = error(20), fine = error(80);
  CAPTURE(law.quadrature, exact, coarse, fine);
  // The single shock from 1 to -1, which has entropy enough for Lax, would err by 0.125.
  CHECK(fine < 0.02);
  CHECK(fine < coarse / 2);
}

TEST_CASE("a jump in traffic opens into a fan, however close to capacity") {
  const double excess = GENERATE(0.4, 0.02, 1e-3);
  State state(unit_interval(41, 3), {{"u", 0.5 + where(x() < 0.5, excess, -excess)}});
  advance_by(scalar_law(kU * (1 - kU), 1 - 2 * kU), state, 0.125 / excess);
  // A jump that stood would err by a quarter of the excess.
  CHECK(l1_distance(state, 0.5 - excess * min(max(4 * (x() - 0.5), -1), 1)) < 0.04 * excess);
}

TEST_CASE("Kurganov, Petrova and Popov's wave has two shocks and two fans") {
  // From 3.5 pi down to pi / 4, the upper envelope of sin(u) gives a shock, a fan down to 2.5 pi, a shock at
  // rest to pi / 2, and another fan. In the fans, cos(u) = x / t.
  ConservationLaw law = scalar_law(sin(kU), 1.0);
  law.quadrature = GENERATE(0, 10);
  State state(unit_interval(60, 3), {{"u", where(element_mean(x()) < 0.5, 3.5 * pi(), pi() / 4)}});
  advance_by(law, state, 0.4);
  CHECK(number(state, probe(kU, 0.5 + 0.4 * 0.4)) == Approx(std::acos(0.4)).margin(0.05));
  CHECK(number(state, probe(kU, 0.5 - 0.4 * 0.4)) ==
        Approx(2 * std::numbers::pi + std::acos(-0.4)).margin(0.05));
}

TEST_CASE("a law with a numerical flux needs no wave speed") {
  ConservationLaw law = burgers_law();
  law.wave_speed.reset();
  law.numerical_flux = {{"u", avg(kU * kU / 2, law.boundaries) * normal()[0] + jump(kU, law.boundaries) / 2}};
  law.quadrature = GENERATE(0, 9);
  State state(unit_interval(21, 3), {{"u", kStep}});
  advance_by(law, state, 0.4);
  CHECK(l1_distance(state, kStep) < 0.5 / 21);
  CHECK(number(state, maximum(abs(kU - 0.5))) < 0.56);
}

TEST_CASE("a weak shock is captured too, in any units") {
  const double unit = GENERATE(1e-9, 1.0, 1e9);
  const DType precision = GENERATE(DType::Float32, DType::Float64);
  State state({box_mesh({.cells = {21}}), 3, on_host(precision)}, {{"u", unit * (1 + kStep / 5)}});
  ConservationLaw law = burgers_law();
  law.boundaries = {{"xmin", {{"u", 1.2 * unit}}}, {"xmax", {}}};
  const RunReport report = advance_by(law, state, 0.3 / unit);
  CHECK(report.capturing_steps == report.steps);
  CHECK(l1_distance(state, unit * where(x() < 0.3 + 1.1 * 0.3, 1.2, 1.0)) < unit * 0.1 / 21);
}

TEST_CASE("a smooth run is untouched, and so is a linear equation with a jump") {
  const auto [law, initial] = GENERATE(std::pair(burgers_law(), kSine), std::pair(advection(1), kStep));
  ConservationLaw plain = law;
  plain.shock_capturing = ShockCapturing::Never;
  State state(unit_interval(16, 3), {{"u", initial}}), expected = state;
  CHECK(advance_by(law, state, 0.05).capturing_steps == 0);
  advance_by(plain, expected, 0.05);
  CHECK(state["u"].values() == expected["u"].values());
}

TEST_CASE("capturing begins as a wave breaks, and observers see each step once") {
  std::vector<StepRecord> records;
  std::vector<double> outputs;
  const Observer observer{.on_output = [&](const State& s) { outputs.push_back(s.time()); },
                          .every = 0.1,
                          .on_step = [&](const StepRecord& record) { records.push_back(record); },
                          .monitors = {{"total", integral(kU)}}};
  State state(unit_interval(20, 3, true), {{"u", kSine}});
  ConservationLaw law = burgers_law();
  const RunReport report = advance_by(law, state, 0.3, {observer});

  CHECK(report.capturing_from > 0.1 - 1e-12);
  CHECK(report.capturing_from < 0.2);
  CHECK(report.capturing_until == 0.3);
  CHECK(report.rejected_steps > 0);
  CHECK(distance(outputs, {0, 0.1, 0.2, 0.3}) < 1e-15);
  REQUIRE(std::ssize(records) == report.steps + 1);
  for (std::size_t i = 1; i < records.size(); ++i) {
    CHECK(records[i].step == records[i - 1].step + 1);
    CHECK(records[i].time == Approx(records[i - 1].time + records[i].dt));
    CHECK(records[i].captured == (records[i].time > report.capturing_from));
    CHECK(records[i].monitors[0] == Approx(0.5).epsilon(1e-13));
  }
}

TEST_CASE("a run stops at the step that it is told to, even if that step is taken again") {
  const Discretization dg = unit_interval(8, 3, true);
  ConservationLaw law = burgers_law();
  Stepper stepper(lsrk4(), right_hand_side(law), 4e-3);
  for (const int last : {35, 42, 47, 60}) {
    State state(dg, {{"u", kSine}});
    int asked = 0;
    const RunReport report = stepper.advance(state, 1.0, {{.should_stop = [&] { return ++asked == last; }}});
    CHECK((report.stopped && state.step() == last && asked == last));
    if (last == 60) CHECK(report.capturing_steps > 0);
  }
}

TEST_CASE("capturing ends once the shock has left") {
  ConservationLaw law = burgers_law();
  law.boundaries = {{"xmin", {{"u", 2}}}, {"xmax", {}}};
  State state(unit_interval(8, 2), {{"u", 1 + kStep}});
  const RunReport report = advance_by(law, state, 3.0);
  CHECK(report.capturing_from == 0);
  CHECK(report.capturing_until > 0.7 / 1.5);
  CHECK(report.capturing_until < 3);
  CHECK(number(state, maximum(abs(kU - 2))) < 1e-10);
}

TEST_CASE("a gas stays positive, though its law does not say that it must") {
  ConservationLaw law = euler(1);
  law.boundaries = {{"default", {}}};
  law.quadrature = GENERATE(0, 8);
  const Expr rho = input("rho"), m = input("m"), pressure = 0.4 * (input("energy") - dot(m, m) / (2 * rho));
  // They part faster than the gas can follow.
  State state(unit_interval(20, 3),
              {{"rho", 1}, {"m", stack({where(element_mean(x()) < 0.5, -5.0, 5.0)})}, {"energy", 13.5}});
  double least = HUGE_VAL;
  advance_by(law, state, 0.06,
             {{.on_step = [&](const StepRecord& record) { least = std::min(least, record.monitors[0]); },
               .monitors = {{"least", minimum(min(rho, pressure))}}}});
  CHECK(least > 0);
  CHECK(number(state, probe(rho, stack({0.5}))) < 0.02);
}

TEST_CASE("a gas without an energy keeps its velocities as it parts") {
  const auto [order, gamma] = GENERATE(table<int, int>({{1, 2}, {3, 2}, {1, 1}, {3, 1}}));
  CAPTURE(order, gamma);
  const Expr rho = input("rho"), m = input("m"), sound = gamma == 1 ? Expr(1) : sqrt(rho);
  const ConservationLaw law{.fields = {rho, m},
                            .flux = {{"rho", m}, {"m", m * m / rho + pow(rho, gamma) / gamma}},
                            .wave_speed = abs(m / rho) + sound,
                            .boundaries = {{"default", {}}}};
  State state(unit_interval(21, order), {{"rho", 1}, {"m", where(x() < 0.5, -5.0, 5.0)}});
  advance_by(law, state, 0.06);
  // Riemann's invariants bound them by those at the start.
  CHECK(number(state, maximum(abs(m / rho))) < 5.1);
  CHECK(number(state, minimum(rho)) > 0);
  CHECK(number(state, probe(rho, stack({0.5}))) < 0.02);
}

TEST_CASE("what cannot stay positive stops the run") {
  ConservationLaw law = burgers_law();
  law.positive = {kU};
  State negative(unit_interval(4, 2, true), {{"u", kSine}});
  CHECK_THROWS_WITH(advance_by(law, negative, 0.1), says("negative in the state that the run starts with"));

  law.rhs = {{"u", -1}};
  State drained(unit_interval(4, 2, true), {{"u", 0.1}});
  CHECK_THROWS_WITH(advance_by(law, drained, 1.0), says("takes below zero what must be positive"));
  CHECK(drained.time() == Approx(0.1).margin(0.01));
}

TEST_CASE("limiter_factor takes values that lie on their bounds") {
  const Discretization dg = unit_interval(7, GENERATE(2, 3, 5));
  for (const double level : {0.0, 1.0})
    CHECK(number(State(dg, {{"u", level}}), minimum(limiter_factor(stack({kU, 1 - kU}), 0))) == 1);
}

TEST_CASE("a front that the equation's own diffusion resolves is not smeared") {
  ConservationLaw law = burgers_law();
  law.viscous_flux = {{"u", 0.01 * grad(kU)}};
  law.boundaries = {{"xmin", {{"u", 1}}}, {"xmax", {{"u", 0}}}};
  law.shock_capturing = ShockCapturing::Always;
  const Expr front = (1 - tanh((x() - 0.3 - t() / 2) / 0.04)) / 2;
  State state(unit_interval(12, 4), {{"u", front}});
  advance_by(law, state, 0.3);
  // Finite volumes on subcells would nearly double its width, and err by 0.02.
  CHECK(l1_distance(state, front) < 5e-4);
}

TEST_CASE("diffusion draws on no element that is empty") {
  ConservationLaw law = burgers_law();
  law.viscous_flux = {{"u", 0.005 * grad(kU)}};
  law.positive = {kU};
  law.quadrature = GENERATE(0, 8);
  State state(unit_interval(20, 3, true), {{"u", where(abs(element_mean(x()) - 0.4) < 0.2, 1.0, 0.0)}});
  advance_by(law, state, 0.3);
  CHECK(number(state, minimum(kU)) >= 0);
  CHECK(number(state, integral(kU)) == Approx(0.4).epsilon(1e-12));
  CHECK(number(state, probe(kU, 0.6 + 0.3 / 2)) == Approx(0.5).margin(0.1));
}

TEST_CASE("a law keeps its own viscosity, and gets no second one") {
  ConservationLaw law = burgers_law();
  law.viscous_flux = {{"u", artificial_viscosity(shock_sensor(kU + 1), kU) * grad(kU)}};
  State state(unit_interval(21, 3), {{"u", kStep}});
  CHECK(advance_by(law, state, 0.2).capturing_steps == 0);
  CHECK(l1_distance(state, kStep) < 0.5 / 21);
}

TEST_CASE("a captured step on OpenCL is that of the host") {
  if (!has_opencl()) return;
  const Cells kind = GENERATE(Cells::Triangles, Cells::Quadrilaterals);
  const auto after_steps = [&](const DiscretizationOptions& options) {
    ConservationLaw law = burgers_law(2);
    law.positive = {kU};
    State state({sample_mesh({.kind = kind, .cells = 3}), 2, options}, {{"u", kStep}});
    advance_by(law, state, Steps{2});
    return state["u"].values();
  };
  CHECK(distance(after_steps({}), after_steps(on_host())) < 1e-11);
}

}  // namespace opflow::test
