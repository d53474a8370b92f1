#include <opflow/solver/gradient/taylor_test.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <opflow/core/base/mapped.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/noise.hpp>

namespace opflow {
namespace {

constexpr double kLongestStep = 1e-2;
constexpr int kMostSteps = 5;
constexpr double kLeastOrder = 1.7, kLeastOrderAtKink = 0.5;
constexpr double kSlackAtKink = 0.1;

double peak_of(const std::vector<double>& values, const Communicator& ranks) {
  double peak = 0;
  for (const double value : values) peak = std::max(peak, std::abs(value));
  const double most = std::ranges::max(ranks.all_gather(peak));
  return most > 0 ? most : 1;
}

/// Half of it is the gradient, since noise alone would have hardly any slope. Half is noise, which finds a
/// part that the gradient lacks. A positive field changes in proportion, and so stays positive.
std::vector<double> direction_for(const Discretization& dg, const Neighbourhood& near,
                                  const Communicator& ranks) {
  const std::vector<double> values = near.value.values(), gradient = near.gradient.values();
  const double size = peak_of(values, ranks), steepest = peak_of(gradient, ranks);
  if (values.size() == 1 && near.value.type().domain == Domain::scalar()) return {size};
  const bool is_positive =
      std::ranges::min(ranks.all_gather(int{std::ranges::all_of(values, [](double v) { return v > 0; })})) ==
      1;
  std::vector<double> direction = noise_like(dg, near.value, 1);
  for (std::size_t i = 0; i < direction.size(); ++i)
    direction[i] = (is_positive ? values[i] : size) * (direction[i] + gradient[i] / steepest) / 2;
  return direction;
}

}  // namespace

TaylorTest taylor_test(const Discretization& dg, const Neighbourhood& near) {
  const Type& type = near.value.type();
  const Communicator ranks =
      type.domain == Domain::scalar() ? Communicator() : ranks_sharing(dg, *type.domain);
  const std::vector<double> direction = direction_for(dg, near, ranks), gradient = near.gradient.values();
  const std::vector<double> slopes =
      ranks.all_gather(std::inner_product(direction.begin(), direction.end(), gradient.begin(), 0.0));
  TaylorTest test{near.control, std::accumulate(slopes.begin(), slopes.end(), 0.0)};

  const auto unexplained = [&](double step) {
    const std::vector<double> change = mapped(direction, [&](double d) { return step * d; });
    return near.objective_after(type.dtype ? dg.field(change, type) : Field(change[0])) - near.objective -
           step * test.slope;
  };
  double scale = near.magnitude + std::abs(test.slope), ahead = 0;
  for (int i = 0; i < kMostSteps; ++i) {
    const double step = kLongestStep * std::pow(0.1, i), rest = unexplained(step), remainder = std::abs(rest);
    if (!std::isfinite(remainder)) continue;
    // Near a minimum, the curvature is all that tells how large the terms are.
    if (test.steps.empty()) scale += remainder / step;
    const bool is_noise = remainder <= near.noise * scale;
    if (!test.steps.empty()) {
      const double order = std::log(test.remainders.back() / remainder) / std::log(test.steps.back() / step);
      // A fall into the noise can clear a gradient, but is no evidence against it.
      if (!is_noise) test.order = order;
      if (is_noise && order >= kLeastOrder && test.order.value_or(0) < kLeastOrder)
        test.order = std::min(order, 2.0);
    }
    test.steps.push_back(step);
    test.remainders.push_back(remainder);
    test.passed = test.order ? *test.order >= kLeastOrder : is_noise;
    ahead = rest;
    if (is_noise) break;
  }
  // A wrong slope leaves opposite remainders on the two sides, and a jump leaves one that does not fall.
  if (!test.passed && test.order.value_or(0) > kLeastOrderAtKink)
    test.passed = test.is_at_kink = unexplained(-test.steps.back()) / ahead > -kSlackAtKink;
  return test;
}

}  // namespace opflow
