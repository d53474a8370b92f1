#include <opflow/potentials/operators.hpp>

#include "curves.hpp"

using namespace opflow;
using namespace opflow::potentials;

TEST_CASE("Hankel functions agree with the standard library's from 1e-300 to 1e6", "[bessel]") {
  const DiscretizationOptions options = GENERATE(from_range(test::backends()));
  CAPTURE(options.device.name());
  std::vector<double> xs{std::nextafter(8.0, 0.0), 8.0};
  for (int i = -300; i < -6; ++i) xs.push_back(std::pow(10.0, i));
  for (int i = -600; i <= 600; ++i) xs.push_back(std::pow(10.0, i / 100.0));
  for (int i = 1; i < 3000; ++i) xs.push_back(i / 100.0);

  const Discretization dg(box_mesh({.cells = {1, 1}}), 1, options);
  const Field x = dg.field(xs, Domain::points("x", static_cast<int>(xs.size())));
  const auto values = test::pairs(dg.evaluate(stack({hankel0(input("x")), hankel1(input("x"))}), {{"x", x}}));

  double worst = 0, worst_small_j = 0;
  for (std::size_t i = 0; i < xs.size(); ++i)
    for (const int order : {0, 1}) {
      const test::Complex value = values[2 * i + order], expected = test::hankel(order, xs[i]);
      REQUIRE(std::isfinite(std::abs(value)));
      // The reference rounds its phase to 64 bits.
      worst = std::max(worst, std::abs(value / expected - 1.0) - 1e-19 * xs[i]);
      if (xs[i] < 1) worst_small_j = std::max(worst_small_j, std::abs(value.real() / expected.real() - 1));
    }
  CHECK(worst < 1e-14);
  CHECK(worst_small_j < 1e-14);
}
