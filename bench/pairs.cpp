// Times the double layer of a Fourier mode on the unit circle, and a plain loop over pairs on the host.
// Checks both against the exact potential, and prints one JSON object. OPFLOW_DEVICE chooses the device.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <complex>

#include <fmt/core.h>
#include <tbb/parallel_for.h>

#include <opflow/opflow.hpp>

namespace {

using namespace opflow;
using namespace opflow::potentials;
using Complex = std::complex<double>;
using std::numbers::pi;

constexpr const char* kUsage = "usage: pairs laplace|helmholtz far|curve NODES";
constexpr double kWaveNumber = 20;
/// Of the circle that the far targets lie on.
constexpr double kFarRadius = 0.5;

template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// After a first call, which builds the kernels.
template <class Work>
double best_seconds(const Work& work) {
  work();
  return std::min({seconds_of(work), seconds_of(work), seconds_of(work)});
}

/// The potential of the density x is this factor times x, inside the circle or, as a principal value, on it.
Complex exact_factor(bool is_helmholtz, bool is_far) {
  if (!is_helmholtz) return is_far ? -0.5 : 0;
  const double k = kWaveNumber, radius = is_far ? kFarRadius : 1;
  const Complex slope = Complex(j0(k), y0(k)) - Complex(j1(k), y1(k)) / k;
  return Complex(0, pi * k / 2) * slope * j1(k * radius) / radius + (is_far ? 0 : 0.5);
}

std::vector<Point> far_targets(int count) {
  std::vector<Point> points(count);
  for (int i = 0; i < count; ++i) points[i] = {kFarRadius * std::cos(i), kFarRadius * std::sin(i)};
  return points;
}

struct Timing {
  double gpairs_per_second;
  double error;
};

/// `radial` gives the kernel over the normal part of the offset, from the squared distance.
template <class Radial>
Timing time_loop(const Geometry& circle, const std::vector<Point>& targets, Complex factor, Radial radial) {
  const std::vector<double> nodes = circle.evaluate(position()).values();
  const std::vector<double> dipoles = circle.evaluate(position()[0] * weights() * curve_normal()).values();
  std::vector<double> errors(targets.size());
  const double seconds = best_seconds([&] {
    tbb::parallel_for(std::size_t{0}, targets.size(), [&](std::size_t i) {
      decltype(radial(1.0)) sum = 0;
      for (std::size_t j = 0; j < nodes.size(); j += 2) {
        const double dx = targets[i][0] - nodes[j], dy = targets[i][1] - nodes[j + 1];
        sum += (dx * dipoles[j] + dy * dipoles[j + 1]) * radial(dx * dx + dy * dy);
      }
      errors[i] = std::abs(sum - factor * targets[i][0]);
    });
  });
  return {1e-9 * circle.domain().count * std::ssize(targets) / seconds, std::ranges::max(errors)};
}

/// It takes only some of the far targets, to be done in a second.
Timing time_loop(const Geometry& circle, bool is_helmholtz) {
  const Complex factor = exact_factor(is_helmholtz, true);
  if (!is_helmholtz)
    return time_loop(circle, far_targets(8192), factor, [](double s) { return 0.5 / pi / s; });
  return time_loop(circle, far_targets(256), factor, [](double s) {
    const double r = std::sqrt(s);
    return Complex(-y1(kWaveNumber * r), j1(kWaveNumber * r)) * (kWaveNumber / 4 / r);
  });
}

Timing time_operator(const Geometry& circle, bool is_helmholtz, bool is_far) {
  const std::string targets = is_far ? "far" : "";
  const BoundOperator op =
      bind({{"u", D(is_helmholtz ? helmholtz(input("k")) : laplace, input("sigma"), {targets})}}, circle);
  const Fields given{{"sigma", circle.evaluate(position()[0])}, {"k", kWaveNumber}};
  const double seconds = best_seconds([&] { op(given); }), nodes = circle.domain().count;
  const Complex factor = exact_factor(is_helmholtz, is_far);
  const Expr error = input("u") - complex(factor.real(), factor.imag()) * position(targets)[0];
  return {1e-9 * nodes * nodes / seconds, circle.evaluate(maximum(abs(error)), op(given)).value()};
}

void measure(const std::vector<std::string>& words) {
  if (words.size() != 3 || (words[0] != "laplace" && words[0] != "helmholtz") ||
      (words[1] != "far" && words[1] != "curve"))
    throw InputError(kUsage);
  const bool is_helmholtz = words[0] == "helmholtz", is_far = words[1] == "far";
  const int panels = std::atoi(words[2].c_str()) / 16;
  if (panels < 32) throw InputError("NODES must be at least 512");

  const Targets targets = is_far ? Targets{{"far", far_targets(16 * panels)}} : Targets{};
  const GeometryOptions options{.longest_panel = 2 * pi / panels};
  std::optional<Geometry> circle;
  const double geometry_seconds = best_seconds(
      [&] { circle.emplace(std::vector{Curve{stack({cos(t()), sin(t())})}}, targets, options); });
  const Timing own = time_operator(*circle, is_helmholtz, is_far), loop = time_loop(*circle, is_helmholtz);
  if (!(loop.error < 1e-10)) throw RunError(fmt::format("the loop is wrong by {}", loop.error));
  fmt::print(
      R"({{"nodes": {}, "gpairs_per_second": {}, "loop_gpairs_per_second": {}, "geometry_seconds": {}, "error": {}}})"
      "\n",
      circle->domain().count, own.gpairs_per_second, loop.gpairs_per_second, geometry_seconds, own.error);
}

}  // namespace

int main(int argc, char** argv) try {
  measure({argv + 1, argv + argc});
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
