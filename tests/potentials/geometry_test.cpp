#include <numeric>

#include <opflow/core/base/error.hpp>
#include <opflow/core/expr/parser.hpp>
#include <opflow/core/expr/tangent.hpp>
#include <opflow/potentials/refinement.hpp>

#include "curves.hpp"

using namespace opflow;
using namespace opflow::potentials;

namespace {

Geometry on_host(const std::vector<Curve>& curves) { return Geometry(curves, {}, test::host_options()); }
Curve polar(const Expr& radius) { return {radius * stack({cos(t()), sin(t())})}; }

double enclosed_area(const Geometry& geometry) {
  return geometry.evaluate(curve_integral(dot(position(), curve_normal())) / 2).value();
}

/// From a fine sampling of the panel.
double distance_to(const Panel& panel, Planar point) {
  static const std::vector<Nodal<double>> samples = [] {
    std::vector<Nodal<double>> rows;
    for (int i = -20; i <= 20; ++i) rows.push_back(interpolation(i / 20.0));
    return rows;
  }();
  double least = HUGE_VAL;
  for (const Nodal<double>& row : samples)
    least =
        std::min(least, std::abs(std::inner_product(row.begin(), row.end(), panel.position.begin(), -point)));
  return least;
}

}  // namespace

TEST_CASE("Derivatives of formulas agree with difference quotients", "[geometry]") {
  const Discretization dg(box_mesh({.cells = {1, 1}}), 1, test::on_host());
  for (const char* text :
       {"sqrt(t) * cbrt(t) / exp(t) - expm1(-t)", "log(t) + 2 * log1p(t) + 3 * log2(t) + 4 * log10(t)",
        "sin(t) * cos(2 * t) + tan(t)", "asin(t) + 2 * acos(t) + 4 * atan(t)", "sinh(t) * cosh(t) + tanh(t)",
        "asinh(t) + acosh(1 + t) + atanh(t)", "erf(t) + 3 * erfc(t)",
        "atan2(t, 1 - t^2) + hypot(t, 2 * t + 1)", "(t - 1)^3 + 2^t + t^t",
        "abs(t - 1) + 2 * min(t, 1) + 4 * max(t, 1) + where(t > 0, t^2, t)",
        "(5 * t) % (1 + t) + floor(9 * t) * sign(t) * t", "length([t, t^2]) + dot([t, 1], [2, t])",
        "cross([t, 1], [sin(t), t]) + trace(transpose(outer([t, 1], [t, 3]))) + (t + [1, 2])[1]",
        "imag(exp(complex(t, 2 * t))) + abs(conj(complex(1, t))) + real(sign(complex(1, t)))"}) {
    CAPTURE(text);
    const auto at = [&](const Expr& e, double time) { return dg.evaluate(e, {{"t", time}}).value(); };
    const Expr f = parse(text);
    // A central difference errs by h^2 / 6 times the third derivative, and by 1e-16 / h.
    CHECK(at(tangent(f, t(), 1), 0.4) ==
          Approx((at(f, 0.4 + 1e-5) - at(f, 0.4 - 1e-5)) / 2e-5).epsilon(1e-8));
  }
}

TEST_CASE("An ellipse has its length, normals and curvature, whichever way it runs", "[geometry]") {
  const int direction = GENERATE(1, -1);
  const Expr angle = direction * 2 * pi() * t();
  const Geometry ellipse = on_host({{stack({2 * cos(angle), sin(angle)}), 3, 4}});
  CHECK(ellipse.evaluate(sum(weights())).value() ==
        Approx(8 * std::comp_ellint_2(std::sqrt(0.75))).epsilon(1e-13));

  const Expr outward = position() * stack({0.25, 1.0}), n = curve_normal();
  for (const Expr& error : {n - outward / length(outward), curve_tangent() - stack({-n[1], n[0]}),
                            curvature() - 1 / (4 * pow(length(outward), 3))})
    CHECK(test::magnitude(ellipse.evaluate(error).values()) < 1e-13);
}

TEST_CASE("Normals point out of what an odd number of curves enclose", "[geometry]") {
  const Curve clockwise{stack({5 + sin(t()), cos(t())})};
  const Geometry geometry = on_host({test::circle(1), test::circle(3), clockwise, test::circle(2)});
  CHECK(enclosed_area(geometry) == Approx(test::kPi * (1 + 9 + 1 - 4)).epsilon(1e-13));
  for (const auto& [curve, turns] : {std::pair(0, 1), std::pair(1, 1), std::pair(2, 1), std::pair(3, -1)})
    CHECK(geometry.evaluate(curve_integral(where(equal(curve_index(), curve), curvature(), 0))).value() ==
          Approx(2 * test::kPi * turns).epsilon(1e-13));
}

TEST_CASE("Refined panels meet the conditions of quadrature by expansion", "[geometry]") {
  // A thin ellipse is near itself, and a small circle near a large one.
  const std::vector<Parametrization> curves{{{stack({cos(t()), 0.1 * sin(t())})}, 0},
                                            {test::circle(2, {0, 2.5}), 1},
                                            {test::circle(0.01, {0, 4.53}), 2}};
  const std::vector<Panel> panels = refine(curves, /*largest_size=*/0.9, 1e-6);

  double largest = 0, widest_ratio = 0, clearance = HUGE_VAL, resolution = HUGE_VAL;
  for (const Panel& own : panels) {
    largest = std::max(largest, own.size);
    for (const Panel& other : panels) {
      const auto meet = [](double end, double begin) {
        return std::abs(std::remainder(end - begin, 2 * test::kPi)) < 1e-12;
      };
      if (own.curve == other.curve &&
          (meet(own.interval.end, other.interval.begin) || meet(other.interval.end, own.interval.begin)))
        widest_ratio = std::max(widest_ratio, own.interval.width() / other.interval.width());
      if (std::abs(own.position[7] - other.position[7]) > 2 * (own.size + other.size)) continue;
      for (const int node : {0, 4, 8, 15})
        for (const double radius : {own.expansion_radius(), -own.expansion_radius()}) {
          const double distance = distance_to(other, own.position[node] + radius * own.normal(node));
          clearance = std::min(clearance, distance / own.expansion_radius());
          resolution = std::min(resolution, distance / other.size);
        }
    }
  }
  CHECK(largest <= 0.9);
  CHECK(widest_ratio == Approx(2));
  CHECK(clearance > 1 - 1e-6);
  CHECK(resolution > 0.05);  // At the end of a neighbour of twice the width, and of a higher speed.
}

TEST_CASE("Panels follow the wave number and the longest panel", "[geometry]") {
  const Device host = Device::find("host");
  const Geometry waves({test::circle()}, {}, {.device = host, .wave_number = 50});
  CHECK(waves.domain().count == 16 * 63);  // A panel may span 5 radians of phase.
  CHECK(waves.largest_wave_number() == Approx(63 * 5 / (2 * test::kPi)));
  CHECK(Geometry({test::circle()}, {}, {.device = host, .longest_panel = test::kPi / 10}).domain().count ==
        320);
}

TEST_CASE("Curves that no refinement would mend are refused", "[geometry]") {
  const auto refused = [](const std::vector<Curve>& curves, const std::string& cause) {
    CAPTURE(cause);
    CHECK_THROWS_WITH(on_host(curves), says(cause) && says("geometry_test.cpp") && says("hint"));
  };
  const Expr unit = stack({cos(t()), sin(t())});
  refused({{unit, 0, 6.28}}, "is not closed");
  refused({{unit, 1, 1}}, "t runs from 1 to 1");
  refused({polar(2 + abs(sin(t() / 2)))}, "not smooth near t = ");  // The corner is where the ends join.
  refused({polar(2 + abs(sin(t() / 2 - 0.5)))}, "not smooth near t = 1");
  refused({polar(where(t() > 1 && t() < pi(), 2, 1))}, "not smooth");
  refused({{stack({pow(cos(t()), 3), pow(sin(t()), 3)})}}, "not smooth");
  refused({{0 * unit}}, "not smooth");
  refused({polar(sqrt(cos(t())))}, "not finite");
  refused({{stack({sin(t()), sin(2 * t())})}}, "crosses or touches itself");
  refused({{unit, 0, 4 * test::kPi}}, "crosses or touches itself");
  refused({{unit}, test::circle(1, {1, 0.5})}, "crosses or touches curve");
  refused({{unit}, test::circle(1, {2, 0})}, "crosses or touches curve");
  refused({{unit}, {unit}}, "crosses or touches curve 1");
  refused({{input("radius") * unit}}, "depends on 'radius', 't'");
  refused({{cos(t())}}, "two coordinates");
  refused({{x() * unit}}, "needs a mesh");
  CHECK_THROWS_AS(on_host({}), InputError);
}

TEST_CASE("Bad targets and options are refused", "[geometry]") {
  const auto make = [](const Targets& targets, const GeometryOptions& options = test::host_options()) {
    return Geometry({test::circle()}, targets, options);
  };
  CHECK_THROWS_WITH(make({{"a", {{0, 0}, {NAN, 0}}}}), says("targets 'a': point 1"));
  CHECK_THROWS_WITH(make({{"a", {{0, 0, 1}}}}), says("two finite coordinates"));
  CHECK_THROWS_WITH(make({{"a", {}}}), says("there are 0 points"));
  CHECK_THROWS_WITH(make({{"", {{0, 0}}}}), says("empty name"));
  CHECK_THROWS_WITH(make({}, {.wave_number = -1}), says("wave_number is -1"));
  CHECK_THROWS_WITH(make({}, {.wave_number = HUGE_VAL}), says("more than 65536 panels"));
  CHECK_THROWS_WITH(make({}, {.longest_panel = 0}), says("longest_panel is 0"));
  CHECK_THROWS_WITH(make({}, {.tolerance = 1e-20}), says("tolerance"));
}
