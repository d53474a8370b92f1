#include <opflow/solver/multigrid/spectral_radius.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <opflow/core/expr/language.hpp>

namespace opflow {
namespace {

constexpr int kLanczosSteps = 12, kPowerSteps = 16;
constexpr double kLanczosMargin = 1.1, kPowerMargin = 1.3;
/// No symmetric operator has more beside its own diagonals.
constexpr double kLargestRadius = 30;

/// Of a symmetric tridiagonal matrix, from the squares beside its diagonal, by bisection.
double largest_eigenvalue(const std::vector<double>& diagonal, const std::vector<double>& squares) {
  double low = std::ranges::max(diagonal), high = low + 2 * std::sqrt(std::ranges::max(squares));
  for (int round = 0; round < 20; ++round) {
    const double middle = (low + high) / 2;
    double pivot = 1;
    for (std::size_t i = 0; i < diagonal.size() && pivot > 0; ++i)
      pivot = middle - diagonal[i] - squares[i] / pivot;
    (pivot > 0 ? high : low) = middle;
  }
  return high;
}

}  // namespace

SpectralRadius::SpectralRadius(const LinearSystem& system, const PackedLayout& layout)
    : layout_(layout),
      products_(
          system.routine({{"sums", sum(stack({input("(a)") * input("(b)"), input("(c)") * input("(b)")}))}},
                         {"(a)", "(b)", "(c)"})) {}

std::vector<double> SpectralRadius::products(const DeviceVector& a, const DeviceVector& b,
                                             const DeviceVector& c) const {
  return products_({{"(a)", layout_.field(a)}, {"(b)", layout_.field(b)}, {"(c)", layout_.field(c)}})["sums"]
      .values();
}

double SpectralRadius::operator()(const Steps& steps, const std::function<DeviceVector()>& start) const {
  const std::optional<double> found = by_lanczos(steps, start());
  return found && *found < kLargestRadius ? kLanczosMargin * *found
                                          : kPowerMargin * by_powers(steps, start());
}

/// In the inner product of A. Nothing if that turns out to be none.
std::optional<double> SpectralRadius::by_lanczos(const Steps& steps, DeviceVector v) const {
  std::vector<double> diagonal, squares;
  DeviceVector earlier;
  for (double last_energy = 0; std::ssize(diagonal) < kLanczosSteps;) {
    const DeviceVector r = steps.residual(v);
    const std::vector<double> sums = products(v, r, steps.relax({}, {}, r));
    const auto middle = sums.begin() + std::ssize(sums) / 2;
    const double energy = std::reduce(sums.begin(), middle),
                 quotient = std::reduce(middle, sums.end()) / energy;
    const double square = earlier ? energy / last_energy : 0;
    if (!(quotient > 0) || (earlier && !(square > 1e-6))) return std::nullopt;
    diagonal.push_back(quotient);
    squares.push_back(square);
    last_energy = energy;
    earlier = std::exchange(v, steps.relax({-quotient, v}, {-square, earlier}, r));
  }
  return largest_eigenvalue(diagonal, squares);
}

/// Each entry's growth counts by itself, so that units do not matter.
double SpectralRadius::by_powers(const Steps& steps, DeviceVector v) const {
  for (int step = 1; step < kPowerSteps; ++step) v = steps.relax({}, {}, steps.residual(v));
  const DeviceVector next = steps.relax({}, {}, steps.residual(v));
  const std::vector<double> before = products(v, v, v), after = products(next, next, next);
  double growth = 0;
  for (std::size_t i = 0; i < before.size(); ++i) growth = std::fmax(growth, std::sqrt(after[i] / before[i]));
  return growth;
}

}  // namespace opflow
