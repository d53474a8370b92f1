#include <opflow/solver/eigen/eigenmodes.hpp>

#include <numbers>

#include "support/catch.hpp"
#include "support/diffusion.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

constexpr double kPiSquared = std::numbers::pi * std::numbers::pi;

void check_spectrum(const Spectrum& found, const std::vector<std::complex<double>>& expected,
                    double tolerance) {
  REQUIRE(found.modes.size() == expected.size());
  for (std::size_t k = 0; k < expected.size(); ++k) {
    CAPTURE(k, found.modes[k].value, expected[k]);
    CHECK(std::abs(found.modes[k].value - expected[k]) < tolerance);
  }
}

}  // namespace

TEST_CASE("a cube's eigenvalues count as often as its symmetry says") {
  const State state({box_mesh({.cells = {2, 2, 2}, .element = "hexahedron"}), 3, on_host()}, {{"u", 0}});
  const Spectrum found = eigenmodes(diffusion(), state, {.count = 7});
  std::vector<std::complex<double>> expected;
  for (const int squares : {3, 6, 6, 6, 9, 9, 9}) expected.emplace_back(-kPiSquared * squares);
  check_spectrum(found, expected, 1);
  CHECK(found.modes[1].value.real() == Approx(found.modes[3].value.real()).epsilon(1e-9));
  CHECK(largest_error(found.modes[0].real, sin(pi() * x()) * sin(pi() * y()) * sin(pi() * z())) < 0.01);
  CHECK(largest_error(found.modes[0].imag, 0) == 0);
}

TEST_CASE("the target may be an eigenvalue, or lie among them") {
  const State state({box_mesh({.cells = {12}}), 6, on_host()}, {{"u", 0}});
  const Operator insulated = diffusion({.insulated = {"default"}});
  check_spectrum(eigenmodes(insulated, state, {.count = 3}), {0, -kPiSquared, -4 * kPiSquared}, 1e-6);
  check_spectrum(eigenmodes(insulated, state, {.count = 3, .near = -9 * kPiSquared}),
                 {-9 * kPiSquared, -4 * kPiSquared, -16 * kPiSquared}, 1e-6);
}

TEST_CASE("waves have imaginary eigenvalues, and modes that travel") {
  const Expr u = input("u");
  const Operator advection = right_hand_side({.fields = {u}, .flux = {{"u", stack({u})}}, .wave_speed = 1});
  const State state({periodic_box(1, 16), 5, on_host()}, {{"u", 0}});
  const std::complex<double> first(0, 2 * std::numbers::pi);
  const Spectrum found = eigenmodes(advection, state, {.count = 3, .near = 1.2 * first});
  check_spectrum(found, {first, 2.0 * first, 0}, 1e-7);
  // exp(2 pi i (t - x)), times a phase.
  const Fields parts{{"a", found.modes[0].real["u"]}, {"b", found.modes[0].imag["u"]}};
  CHECK(state.evaluate(maximum(abs(grad(input("a"))[0] - 2 * pi() * input("b"))), parts).value() < 1e-4);

  const Spectrum around_zero = eigenmodes(advection, state, {.count = 3, .near = 0.5});
  CHECK(std::abs(around_zero.modes[1].value - std::conj(around_zero.modes[2].value)) < 1e-7);
  CHECK(std::abs(around_zero.modes[1].value) == Approx(std::abs(first)));
}

TEST_CASE("a nonlinear equation is linearised at the state") {
  const Expr u = input("u");
  const State state({box_mesh({.cells = {2}}), 6, on_host()}, {{"u", 2}});
  check_spectrum(
      eigenmodes(diffusion({.source = input("k") * u * u, .value = 2}), state, {.count = 1}, {{"k", 3.0}}),
      {12 - kPiSquared}, 1e-7);
  CHECK_THROWS_WITH(eigenmodes(diffusion(), state, {.count = 15}), says("1 to 14"));
}

TEST_CASE("eigenvalues that rounding would decide are refused") {
  const Expr u = input("u");
  const auto carried = [&](double diffusivity) {
    return right_hand_side({.fields = {u},
                            .flux = {{"u", stack({u})}},
                            .wave_speed = 1,
                            .boundaries = {{"default", {{"u", 0}}}},
                            .viscous_flux = {{"u", diffusivity * grad(u)}},
                            .viscous_scheme = ViscousScheme::InteriorPenalty});
  };
  const State state({box_mesh({.cells = {40}}), 4, on_host()}, {{"u", 0}});
  // They are -1 / (4 D) - D (k pi)^2, and their condition is about exp(1 / (2 D)).
  check_spectrum(eigenmodes(carried(0.05), state, {.count = 2}), {-5 - kPiSquared / 20, -5 - kPiSquared / 5},
                 1e-5);
  CHECK_THROWS_WITH(eigenmodes(carried(0.005), state, {.count = 2}), says("rounding decides"));
  CHECK_THROWS_WITH(eigenmodes(diffusion(), state, {.near = 1e12}), says("far beyond"));
  CHECK_THROWS_WITH(eigenmodes(diffusion({.source = 1 / u}), state), says("initial values"));
}
