#include <opflow/potentials/panel.hpp>

#include <algorithm>
#include <limits>
#include <numeric>

#include <opflow/core/element/polynomials.hpp>
#include <opflow/core/element/quadrature.hpp>

namespace opflow::potentials {
namespace {

Planar combined(const Nodal<double>& weights, const Nodal<Planar>& values) {
  return std::inner_product(weights.begin(), weights.end(), values.begin(), Planar());
}

double inner(Planar a, Planar b) { return a.real() * b.real() + a.imag() * b.imag(); }
Planar unit_normal(Planar velocity) { return Planar(velocity.imag(), -velocity.real()) / std::abs(velocity); }

/// Of the barycentric formula.
Nodal<double> node_weights() {
  const std::vector<double>& nodes = panel_rule().nodes;
  Nodal<double> weights{};
  for (int j = 0; j < kPanelNodes; ++j) {
    Extended product = 1;
    for (int i = 0; i < kPanelNodes; ++i) product *= i == j ? 1 : Extended{nodes[j]} - nodes[i];
    weights[j] = static_cast<double>(1 / product);
  }
  return weights;
}

Nodal<double> legendre_projection(int degree) {
  Nodal<double> row{};
  for (int j = 0; j < kPanelNodes; ++j)
    row[j] = (degree + 0.5) * panel_rule().weights[j] *
             static_cast<double>(jacobi(degree, 0, 0, panel_rule().nodes[j]).value);
  return row;
}

}  // namespace

GaussRule::GaussRule(int size) {
  const Quadrature& rule = quadrature(default_shape(1), 2 * size - 1);
  for (int i = 0; i < size; ++i) {
    nodes.push_back(rule.points(i, 1) - rule.points(i, 0));
    weights.push_back(2 * rule.weights[i]);
  }
}

const GaussRule& panel_rule() {
  static const GaussRule rule(kPanelNodes);
  return rule;
}

Nodal<double> interpolation(double s) {
  static const Nodal<double> of_nodes = node_weights();
  Nodal<double> weights{};
  for (int j = 0; j < kPanelNodes; ++j) {
    const double gap = s - panel_rule().nodes[j];
    weights[j] = of_nodes[j] / (gap == 0 ? 1e-100 : gap);
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
  return weights;
}

double tail(const Nodal<Planar>& values) {
  static const std::array rows{legendre_projection(kPanelNodes - 2), legendre_projection(kPanelNodes - 1)};
  return std::abs(combined(rows[0], values)) + std::abs(combined(rows[1], values));
}

double largest_tail(std::span<const double> values) {
  const std::size_t components = values.size() / kPanelNodes;
  double largest = 0;
  for (std::size_t component = 0; component < components; ++component) {
    Nodal<Planar> own;
    for (int j = 0; j < kPanelNodes; ++j) own[j] = values[j * components + component];
    largest = std::max(largest, tail(own));
  }
  return largest;
}

Planar Panel::normal(int node) const { return unit_normal(velocity[node]); }

int Panel::nearest_node(Planar point) const {
  const auto squared_distance = [&](Planar node) { return inner(node - point, node - point); };
  return static_cast<int>(std::ranges::min_element(position, {}, squared_distance) - position.begin());
}

Foot Panel::foot(Planar point) const {
  constexpr int kMostSteps = 12;
  double s = panel_rule().nodes[nearest_node(point)];
  for (int step = 0;; ++step) {
    const Nodal<double> at = interpolation(s);
    const Planar here = combined(at, position), forward = combined(at, velocity);
    // Newton's method for the distance, kept from going uphill.
    const double bend = inner(here - point, combined(at, acceleration)), square = inner(forward, forward);
    const double next =
        std::clamp(s - inner(here - point, forward) / std::max(square + bend, square / 4), -1.0, 1.0);
    if (std::abs(next - s) < 1e-15 || step == kMostSteps) return {here, unit_normal(forward)};
    s = next;
  }
}

double Panel::round_off() const {
  const double parameter = std::max(std::abs(interval.begin), std::abs(interval.end));
  return 16 * std::numeric_limits<double>::epsilon() *
         (std::abs(position[0]) + size + size * parameter / interval.width());
}

void Panel::reverse() {
  for (Nodal<Planar>* values : {&position, &velocity, &acceleration}) std::ranges::reverse(*values);
  for (Planar& v : velocity) v = -v;
}

}  // namespace opflow::potentials
