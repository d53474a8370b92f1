#include <opflow/core/element/polynomials.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace opflow {

Jet operator+(Jet a, const Jet& b) {
  a.value += b.value;
  for (int k = 0; k < 3; ++k) a.slope[k] += b.slope[k];
  return a;
}

Jet operator*(Extended factor, Jet a) {
  a.value *= factor;
  for (Extended& slope : a.slope) slope *= factor;
  return a;
}

Jet operator*(const Jet& a, const Jet& b) {
  Jet product = a.value * b + b.value * a;
  product.value = a.value * b.value;
  return product;
}

namespace {

/// s^n P_n(x / s) for n from 0 to `degree`. The recurrence never divides by s, which vanishes at a vertex.
std::vector<Jet> scaled_jacobi(int degree, Extended a, Extended b, const Jet& x, const Jet& s) {
  std::vector<Jet> p{{1}, (a + b + 2) / 2 * x + (a - b) / 2 * s};
  for (int n = 2; n <= degree; ++n) {
    const Extended c = 2 * n + a + b;
    const Extended divisor = 2 * n * (n + a + b) * (c - 2);
    const Jet first = (c - 1) / divisor * (c * (c - 2) * x + (a * a - b * b) * s);
    const Jet second = -2 * (n + a - 1) * (n + b - 1) * c / divisor * s * s;
    p.push_back(first * p[n - 1] + second * p[n - 2]);
  }
  p.resize(degree + 1);
  return p;
}

}  // namespace

/// Dubiner's basis, one vertex at a time: each polynomial of the simplex so far is multiplied by Jacobi
/// polynomials in the direction of the next vertex.
std::vector<Jet> orthonormal_basis(int dimension, int degree, const VertexWeights& point) {
  std::vector<std::pair<int, Jet>> terms{{0, {1}}};  // with their degrees
  Jet sum{point[0], {-1, -1, -1}};
  for (int k = 1; k <= dimension; ++k) {
    Jet coordinate{point[k]};
    coordinate.slope[k - 1] = 1;
    const Jet x = coordinate + -1 * sum;
    sum = sum + coordinate;
    std::vector<std::pair<int, Jet>> extended;
    for (const auto& [used, term] : terms) {
      int total = used;
      for (const Jet& factor : scaled_jacobi(degree - used, 2 * used + k - 1, 0, x, sum)) {
        extended.emplace_back(total, std::sqrt(Extended(2 * total + k) / k) * term * factor);
        ++total;
      }
    }
    terms = std::move(extended);
  }
  std::ranges::stable_sort(terms, {}, &std::pair<int, Jet>::first);
  std::vector<Jet> basis;
  basis.reserve(terms.size());
  for (const auto& term : terms) basis.push_back(term.second);
  return basis;
}

Jet jacobi(int degree, int alpha, int beta, Extended x) {
  return scaled_jacobi(degree, alpha, beta, {x, {1}}, {1}).back();
}

std::vector<Extended> jacobi_roots(int degree, int alpha, int beta) {
  constexpr int kNewtonSteps = 20;
  std::vector<Extended> roots;
  for (int i = 0; i < degree; ++i) {
    Extended x = -std::cos(std::numbers::pi * (2 * i + 1) / (2 * degree));
    if (i > 0) x = (x + roots.back()) / 2;
    for (int step = 0; step < kNewtonSteps; ++step) {
      Extended deflation = 0;  // divides out the roots already found
      for (const Extended root : roots) deflation += 1 / (x - root);
      const Jet p = jacobi(degree, alpha, beta, x);
      x -= p.value / (p.slope[0] - deflation * p.value);
    }
    roots.push_back(x);
  }
  return roots;
}

std::vector<Extended> lobatto_points(int order) {
  std::vector<Extended> points = jacobi_roots(order - 1, 1, 1);
  points.insert(points.begin(), -1);
  points.push_back(1);
  return points;
}

}  // namespace opflow
