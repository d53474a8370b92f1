// Curves, point sources and comparisons for the tests of layer potentials.
#pragma once

#include <complex>

#include <opflow/potentials/geometry.hpp>
#include <opflow/potentials/operators.hpp>

#include "support/catch.hpp"
#include "support/solving.hpp"

namespace opflow::test {

using Complex = std::complex<double>;
using potentials::Curve;
using potentials::Geometry;

constexpr double kPi = std::numbers::pi;

inline Curve circle(double radius = 1, Complex centre = 0) {
  return {stack({centre.real() + radius * cos(t()), centre.imag() + radius * sin(t())})};
}

inline Curve starfish() { return {(1 + 0.3 * cos(5 * t())) * stack({cos(t()), sin(t())})}; }

/// Points at a signed distance from the starfish, which is negative inside.
inline std::vector<Point> beside_starfish(double distance, int count = 97) {
  std::vector<Point> points;
  for (int i = 0; i < count; ++i) {
    const double t = 2 * kPi * i / count, radius = 1 + 0.3 * std::cos(5 * t);
    const Complex normal = Complex(radius, 1.5 * std::sin(5 * t)) * std::polar(1.0, t);
    const Complex point = std::polar(radius, t) + distance * normal / std::abs(normal);
    points.push_back({point.real(), point.imag()});
  }
  return points;
}

inline potentials::GeometryOptions host_options() { return {.device = Device::find("host")}; }

/// Pairs of values, such as positions or complex numbers.
inline std::vector<Complex> pairs(const Field& field) {
  const std::vector<double> values = field.values();
  std::vector<Complex> numbers;
  for (std::size_t i = 0; i < values.size(); i += 2) numbers.emplace_back(values[i], values[i + 1]);
  return numbers;
}

/// From the standard library, as are all expected values that need one.
inline Complex hankel(int order, double x) {
  return {static_cast<double>(std::cyl_bessel_jl(order, x)),
          static_cast<double>(std::cyl_neumannl(order, x))};
}

/// The values of `f` at some points, in the order of a complex field's.
template <class Function>
std::vector<double> complex_values(const std::vector<Point>& points, Function f) {
  std::vector<double> values;
  for (const Point& point : points) {
    const Complex value = f(Complex(point[0], point[1]));
    values.insert(values.end(), {value.real(), value.imag()});
  }
  return values;
}

}  // namespace opflow::test
