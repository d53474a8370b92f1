// Random linear systems u_t + A u_x = D u_xx + R u + pulse(t) b sin(2 pi x), in random units, with default
// settings. Their solution is Im(c(t) exp(2 pi i x)), where c' = M c + pulse(t) b and M = R - 2 pi i A - 4
// pi² D.
#include <complex>
#include <numbers>

#include <opflow/solver/stepping/stepper.hpp>

#include "probes.hpp"
#include "support/catch.hpp"
#include "support/seeds.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

using Amplitudes = std::vector<std::complex<double>>;
using Coefficients = std::vector<std::vector<double>>;

constexpr double kWavenumber = 2 * std::numbers::pi;

/// In units in which the domain, the run and the fields are of size 1.
struct RandomSystem {
  explicit RandomSystem(unsigned seed) : random(seed), size(1 + static_cast<int>(random() % 3)) {
    // None of the three can add energy, but for a slow growth: A is symmetric, and D and -R have positive
    // parts.
    advection = matrix(0, sometimes(1e-3, 2), 0);
    diffusion = matrix(1, sometimes(1e-6, 1e-2), 1);
    reaction = matrix(-1, sometimes(0.1, 300), 0);
    const Coefficients rotation = matrix(0, 0, 0, sometimes(1, 100));
    const double growth = sometimes(0.5, 3);
    for (int i = 0; i < size; ++i) {
      for (int j = 0; j < size; ++j) reaction[i][j] += rotation[i][j] + (i == j ? growth : 0);
      start.push_back(random() % 3 ? uniform(-1, 1) : 0);
      forced.push_back(uniform(-1, 1));
      units.push_back(scale(1e-9, 1e9));
    }
  }

  double uniform(double lower, double upper) { return std::uniform_real_distribution(lower, upper)(random); }
  double scale(double lower, double upper) { return std::exp(uniform(std::log(lower), std::log(upper))); }
  double sometimes(double lower, double upper) { return random() % 4 ? scale(lower, upper) : 0; }

  /// A symmetric part, which is definite unless `sign` is 0, and a skew one.
  Coefficients matrix(double sign, double strength, double skew_share, double skew = 0) {
    Coefficients made(size, std::vector<double>(size));
    for (int i = 0; i < size; ++i) {
      made[i][i] = strength * (sign == 0 ? uniform(-1, 1) : sign * uniform(0.5, 1));
      for (int j = 0; j < i; ++j) {
        const double even = strength * uniform(-0.2, 0.2),
                     odd = (skew + skew_share * strength) * uniform(-1, 1);
        made[i][j] = even + odd;
        made[j][i] = even - odd;
      }
    }
    return made;
  }

  /// exp(M span) c, by Taylor's series over short pieces.
  Amplitudes propagated(Amplitudes c, double span) const {
    const int pieces = 1 + static_cast<int>(span * 500);
    for (int piece = 0; piece < pieces; ++piece) {
      Amplitudes term = c;
      for (int power = 1; power < 20; ++power) {
        Amplitudes next(size);
        for (int i = 0; i < size; ++i)
          for (int j = 0; j < size; ++j)
            next[i] += std::complex(reaction[i][j] - kWavenumber * kWavenumber * diffusion[i][j],
                                    -kWavenumber * advection[i][j]) *
                       term[j] * (span / pieces / power);
        term = next;
        for (int i = 0; i < size; ++i) c[i] += term[i];
      }
    }
    return c;
  }

  /// At t = 1. Duhamel's integral over the pulse is taken by Simpson's rule.
  Amplitudes solution() const {
    constexpr int kIntervals = 200;
    const double reach = is_square ? width / 2 : 6 * width, h = 2 * reach / kIntervals;
    Amplitudes c = propagated({start.begin(), start.end()}, centre - reach);
    for (int k = 0; k <= kIntervals; ++k) {
      const double offset = (k * h - reach) / width;
      const double height = is_square ? 1 : std::exp(-offset * offset) * std::numbers::inv_sqrtpi;
      const double weight = h / 3 * (k == 0 || k == kIntervals ? 1 : 2 + 2 * (k % 2));
      for (int i = 0; i < size; ++i) c[i] += weight * height / width * forced[i];
      c = propagated(c, k < kIntervals ? h : 1 - centre - reach);
    }
    return c;
  }

  std::mt19937 random;
  int size;
  double length = scale(1e-9, 1e9), duration = scale(1e-9, 1e9);
  /// The pulse has an area of 1.
  double centre = uniform(0.1, 0.9), width = scale(1e-6, 1e-2);
  bool is_square = random() % 2;
  Coefficients advection, diffusion, reaction;
  std::vector<double> start, forced, units;
};

std::string field_name(int i) { return "u" + std::to_string(i); }

ConservationLaw law_of(const RandomSystem& system) {
  const Expr offset = (t() - system.centre * system.duration) / (system.width * system.duration);
  const Expr pulse = system.is_square ? where(abs(offset) < 0.5, 1.0, 0.0)
                                      : exp(-offset * offset) * std::numbers::inv_sqrtpi;
  ConservationLaw law{.viscous_scheme = ViscousScheme::Ldg};
  double speed = 0;
  for (int i = 0; i < system.size; ++i) {
    const auto row = [&](const Coefficients& matrix, double unit,
                         const std::function<Expr(const Expr&)>& of) {
      Expr sum = 0;
      for (int j = 0; j < system.size; ++j)
        sum += matrix[i][j] * unit / system.duration * system.units[i] / system.units[j] *
               of(input(field_name(j)));
      return sum;
    };
    law.fields.push_back(input(field_name(i)));
    law.flux.emplace(field_name(i), row(system.advection, system.length, std::identity()));
    law.viscous_flux.emplace(field_name(i), row(system.diffusion, system.length * system.length,
                                                [](const Expr& u) { return grad(u); }));
    law.rhs.emplace(field_name(i), row(system.reaction, 1, std::identity()) +
                                       system.forced[i] * system.units[i] / (system.width * system.duration) *
                                           pulse * sin(kWavenumber / system.length * x()));
    for (const double entry : system.advection[i]) speed = std::max(speed, system.size * std::abs(entry));
  }
  law.wave_speed = speed * system.length / system.duration;
  return law;
}

}  // namespace

TEST_CASE("default steps solve random reaction-advection-diffusion systems with pulses, in any units") {
  const int seed = GENERATE(range(0, seeds(20)));
  const RandomSystem system(seed);
  const ConservationLaw law = law_of(system);
  const Discretization dg(box_mesh({.cells = {6}, .upper = {system.length}, .periodic = {true}}), 5,
                          on_host());
  const Expr phase = kWavenumber / system.length * x();
  NamedExprs initial;
  for (int i = 0; i < system.size; ++i)
    initial.emplace_back(field_name(i), system.start[i] * system.units[i] * sin(phase));

  const Amplitudes exact = system.solution();
  // A solution that has died away is held to a hundredth of what it was.
  double size = 0.01;
  for (const std::complex<double> amplitude : exact) size = std::max(size, std::abs(amplitude));
  const bool is_adaptive = GENERATE(false, true);
  State state(dg, initial);
  const RunReport report = (is_adaptive ? Stepper(dopri5(), right_hand_side(law), AdaptiveStep{1e-6})
                                        : Stepper(lsrk4(), right_hand_side(law), automatic_step(law)))
                               .advance(state, system.duration);
  CAPTURE(seed, is_adaptive, report.steps);
  CHECK(report.steps < 5000);
  for (int i = 0; i < system.size; ++i) {
    const Expr error =
        input(field_name(i)) / system.units[i] - exact[i].real() * sin(phase) - exact[i].imag() * cos(phase);
    CHECK(value_in(state, maximum(abs(error))) < 1e-3 * size);
  }
}
