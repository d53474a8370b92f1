// Theorems of potential theory.
#include <opflow/potentials/operators.hpp>

#include "curves.hpp"

using namespace opflow;
using namespace opflow::potentials;

namespace {

/// The largest magnitude in each result.
std::map<std::string, double> peaks(const Operator& op, const Geometry& geometry,
                                    const Fields& arguments = {}) {
  std::map<std::string, double> found;
  for (const auto& [name, field] : bind(op, geometry)(arguments))
    found[name] = test::magnitude(field.values());
  return found;
}

/// A solution of the kernel's equation in the whole plane, and its gradient.
std::pair<Expr, Expr> entire_solution(const Kernel& kernel, const Expr& at) {
  if (!kernel.wave_number) return {exp(at[0]) * sin(at[1]), exp(at[0]) * stack({sin(at[1]), cos(at[1])})};
  const Expr direction = complex(0, *kernel.wave_number) * stack({0.6, 0.8}), wave = exp(dot(direction, at));
  return {wave, direction * wave};
}

}  // namespace

TEST_CASE("Green's identity and its gradient hold on a curve, and on both sides of it", "[identities]") {
  const bool is_helmholtz = GENERATE(false, true);
  CAPTURE(is_helmholtz);
  if (is_helmholtz && !test::has_opencl()) return;
  const Kernel kernel = is_helmholtz ? helmholtz(input("k")) : laplace;
  std::vector<Point> probes;
  std::vector<double> shares;
  for (const double distance : {-0.2, -0.02, -1e-4, -1e-11, 0.0, 1e-11, 1e-4, 0.02, 0.2})
    for (const Point& point : test::beside_starfish(distance)) {
      probes.push_back(point);
      shares.push_back(distance < 0 ? 1 : distance > 0 ? 0 : 0.5);
    }
  const Geometry geometry({test::starfish()}, {{"probes", probes}}, {.wave_number = 10});

  const auto [u, gradient] = entire_solution(kernel, position());
  const Expr flux = dot(curve_normal(), gradient);
  const auto defects = [&, u = u](const std::string& targets, const Expr& share) -> NamedExprs {
    const auto [value, slope] = entire_solution(kernel, position(targets));
    return {{"value", S(kernel, flux, {targets}) - D(kernel, u, {targets}) - share * value},
            {"slope", grad_S(kernel, flux, {targets}) - grad_D(kernel, u, {targets}) - share * slope}};
  };
  // Each derivative multiplies the error by about the order of the expansions over their radius.
  const auto check = [&](const std::string& targets, const std::vector<double>& share) {
    CAPTURE(targets);
    const Fields given{{"k", 10.0}, {"share", geometry.field(share, geometry.domain(targets))}};
    const auto found = peaks(Operator(defects(targets, input("share"))), geometry, given);
    CHECK(found.at("value") < 1e-11);
    CHECK(found.at("slope") < 1e-8);
  };
  check("", std::vector(geometry.domain().count, 0.5));
  check("probes", shares);
}

TEST_CASE("The limits from the two sides jump by the density", "[identities]") {
  const bool is_helmholtz = GENERATE(false, true);
  CAPTURE(is_helmholtz);
  if (is_helmholtz && !test::has_opencl()) return;
  const Kernel kernel = is_helmholtz ? helmholtz(input("k")) : laplace;
  const Geometry geometry({test::starfish()}, {}, {.wave_number = 10});
  const Expr sigma = cos(2 * position()[0] + position()[1]);
  const At inside{.side = Side::Interior}, outside{.side = Side::Exterior};

  const auto found = peaks(
      {{"S", S(kernel, sigma, outside) - S(kernel, sigma, inside)},
       {"D inside", D(kernel, sigma, inside) - D(kernel, sigma) + sigma / 2},
       {"D outside", D(kernel, sigma, outside) - D(kernel, sigma) - sigma / 2},
       {"grad_S", grad_S(kernel, sigma, outside) - grad_S(kernel, sigma, inside) + sigma * curve_normal()},
       {"dn_S", dn_S(kernel, sigma, Side::Interior) - dn_S(kernel, sigma) - sigma / 2},
       {"dn_D", dn_D(kernel, sigma, Side::Exterior) - dn_D(kernel, sigma, Side::Interior)}},
      geometry, {{"k", 10.0}});
  for (const auto& [name, peak] : found) {
    CAPTURE(name);
    CHECK(peak < (name == "dn_D" ? 1e-8 : 1e-9));
  }
}

TEST_CASE("Fourier modes on a circle are eigenfunctions, for wave numbers down to 1e-100", "[identities]") {
  const double k = GENERATE(2.5, 1e-100);
  CAPTURE(k);
  const Geometry geometry({test::circle()}, {}, test::host_options());
  const Expr z = complex(position()[0], position()[1]), mode = z * z;
  const test::Complex single =
      test::Complex(0, test::kPi / 2) * test::hankel(2, k).real() * test::hankel(2, k);
  const auto found =
      peaks({{"helmholtz", S(helmholtz(k), mode) - complex(single.real(), single.imag()) * mode},
             {"laplace", S(laplace, mode) - mode / 4},
             {"hypersingular", dn_D(laplace, mode) + mode}},
            geometry);
  CHECK(found.at("helmholtz") < 1e-12);
  CHECK(found.at("laplace") < 1e-12);
  CHECK(found.at("hypersingular") < 1e-10);
}

TEST_CASE("Gauss's integral tells the interior of nested curves, at any scale", "[identities]") {
  const double scale = GENERATE(1.0, 1e-9, 1e9);
  CAPTURE(scale);
  std::vector<Point> probes;
  for (const double radius : {0.0, 1 - 1e-12, 1 + 1e-12, 2.0, 2.5, 3 - 1e-12, 3 + 1e-12, 1e6})
    probes.push_back({scale * radius * 0.6, scale * radius * 0.8});
  const Geometry geometry({test::circle(2 * scale), test::circle(scale), test::circle(3 * scale)},
                          {{"probes", probes}}, test::host_options());
  // The fourth lies on a curve, which has its interior outside.
  for (const auto& [side, on_curve] :
       {std::pair(Side::PrincipalValue, 0.5), std::pair(Side::Interior, 1.0), std::pair(Side::Exterior, 0.0)})
    CHECK(test::distance(geometry.evaluate(-D(laplace, 1, {"probes", side})).values(),
                         {1, 1, 0, on_curve, 1, 1, 0, 0}) < 1e-12);
}
