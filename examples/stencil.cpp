// Steps the wave equation on a square with finite differences. Read docs/kernels.md first.
#include <cmath>
#include <iostream>
#include <numbers>

#include <opflow/opflow.hpp>

using namespace opflow;

int main() {
  constexpr int kCells = 100, kSteps = 200;
  constexpr double kPi = std::numbers::pi, kH = 1.0 / kCells, kDt = kH / 2;

  // 1. Write one point's update. The outermost points are ghosts, which stay 0: the membrane is clamped
  // there.
  //    Leapfrog needs the older state only at the point itself, so the newer one takes its place.
  const LoopKernel leapfrog = stencil({"i", "j"}, /*ghosts=*/1, R"(
      let laplacian = u[i-1,j] + u[i+1,j] + u[i,j-1] + u[i,j+1] - 4*u[i,j]
      other[i,j] = 2*u[i,j] - other[i,j] + courant^2 * laplacian)");

  // 2. Start from the standing wave sin(pi x) sin(2 pi y) cos(omega t), at t = 0 and one step before.
  const double omega = kPi * std::sqrt(5.0);
  const auto wave_at = [&](double time) {
    std::vector<double> values;
    for (int i = 0; i <= kCells; ++i)
      for (int j = 0; j <= kCells; ++j)
        values.push_back(std::sin(kPi * i * kH) * std::sin(2 * kPi * j * kH) * std::cos(omega * time));
    return Array(values).reshape({kCells + 1, kCells + 1});
  };
  Array u = wave_at(0), other = wave_at(-kDt);

  // 3. Step. No call waits for the device, and none allocates.
  for (int step = 0; step < kSteps; ++step) {
    leapfrog({{"u", u}, {"other", other}, {"courant", kDt / kH}});
    std::swap(u, other);
  }

  // 4. Compare. The scheme is of second order: by t = 1 its phase lags by about 6e-4.
  const Reduction distance("abs(found - exact)", "max(a, b)", 0);
  const Array error = distance({{"found", u}, {"exact", wave_at(kSteps * kDt)}});
  std::cout << "the largest error after " << kSteps << " steps is " << error.value<double>() << '\n';
  return error.value<double>() < 1e-3 ? 0 : 1;
}
