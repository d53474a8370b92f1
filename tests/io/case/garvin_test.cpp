#include <complex>
#include <numbers>

#include "cases.hpp"
#include "support/datasets.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// The velocity of the surface at `x`, from an explosion at a depth in a half-plane of unit density with the
/// speeds √3 and 1, by Cagniard and de Hoop's method. The moment's rate is gaussian_pulse(t, 1, 1).
std::array<double, 2> garvin_velocity(double x, double depth, double t) {
  using Complex = std::complex<double>;
  constexpr double kPi = std::numbers::pi, kVp = std::numbers::sqrt3, kWidth = 1e-3;
  const double r = std::hypot(x, depth);
  std::array<double, 2> velocity{};
  for (int i = 0; i < 3000; ++i) {
    // The slowness along the path on which the delay r cosh(w) / vp is real.
    const double w = (i + 0.5) * kWidth, s = kPi * (t - r / kVp * std::cosh(w) - 1);
    const Complex p = Complex(x * std::cosh(w), depth * std::sinh(w)) / (r * kVp);
    const Complex dp = Complex(x * std::sinh(w), depth * std::cosh(w)) / (r * kVp) * kWidth;
    const Complex vertical_p = std::sqrt(1 / (kVp * kVp) - p * p), vertical_s = std::sqrt(1.0 - p * p);
    const Complex shear = 1.0 - 2.0 * p * p, rayleigh = shear * shear + 4.0 * p * p * vertical_p * vertical_s;
    const double weight = -s * std::exp(-s * s) / (kVp * kVp);
    velocity[0] += weight * (4.0 * p * vertical_s / rayleigh * dp).imag();
    velocity[1] += weight * (2.0 * shear / rayleigh * dp).imag();
  }
  return velocity;
}

}  // namespace

// The box is so large that no echo of its sides arrives before the end.
TEST_CASE("a buried explosion gives Garvin's seismogram") {
  const ScratchFolder folder;
  on_host(R"toml(
mesh = { box = { cells = [14, 7], lower = [-2, -2.8], upper = [3.6, 0], element = "quadrilateral" }, order = 4 }
equation.model = "elasticity"
model = { density = 1, vp = "sqrt(3)", vs = 1 }
boundary = { ymax = "free_surface", default = "absorbing" }
initial = { v = 0, stress = 0 }
source.shot = { at = [0.15, -0.55], moment_rate = "gaussian_pulse(t, 1, 1)" }
receivers.surface = { points = [[1.65, 0]], record = "v", every = 0.05 }
time = { dt = 0.014, end = 3.5 }
)toml",
          {"output.directory=" + folder.path().string()})
      .run();
  const Dataset found = read_dataset(folder.path() / "receivers-surface.h5", "values");
  REQUIRE(found.extents == std::vector<hsize_t>{71, 1, 2});
  for (const int axis : {0, 1}) {
    double error = 0, peak = 0;
    for (int k = 0; k <= 70; ++k) {
      const double exact = garvin_velocity(1.5, 0.55, 0.05 * k)[axis];
      error = std::max(error, std::abs(found.values[2 * k + axis] - exact));
      peak = std::max(peak, std::abs(exact));
    }
    CHECK(error < 0.01 * peak);
  }
}
