#include <algorithm>
#include <cmath>
#include <utility>

#include <opflow/core/base/error.hpp>
#include <opflow/core/element/reference_element.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

using namespace opflow;

namespace {

/// Power iteration with Rayleigh quotients, for a symmetric positive definite matrix.
double largest_eigenvalue(const Matrix& a) {
  std::vector<double> v(a.rows);
  for (int i = 0; i < a.rows; ++i) v[i] = std::sin(1.0 + i * i);
  double estimate = 0;
  for (double previous = -1; std::abs(estimate - previous) > 1e-15 * estimate;) {
    std::vector<double> image(a.rows);
    const double* entry = a.values.data();
    for (double& sum : image)
      for (const double *x = v.data(), *end = x + a.rows; x != end; ++x) sum += *entry++ * *x;
    double norm = 0;
    for (const double x : image) norm = std::hypot(norm, x);
    for (int i = 0; i < a.rows; ++i) v[i] = image[i] / norm;
    previous = std::exchange(estimate, norm);
  }
  return estimate;
}

}  // namespace

TEST_CASE("a segment's nodes are the Lobatto points") {
  std::vector<double> x;
  const Matrix& nodes = reference_element(default_shape(1), 4).points;
  x.reserve(nodes.rows);
  for (int i = 0; i < nodes.rows; ++i) x.push_back(nodes(i, 1) - nodes(i, 0));
  std::ranges::sort(x);
  const std::vector<double> expected{-1, -std::sqrt(3.0 / 7), 0, std::sqrt(3.0 / 7), 1};
  REQUIRE(x.size() == expected.size());
  for (std::size_t i = 0; i < x.size(); ++i) CHECK(std::abs(x[i] - expected[i]) < 3e-16);
}

TEST_CASE("the nodes are the published warp-and-blend nodes") {
  const auto [shape, dimension, order] = GENERATE(table<std::string, int, int>(
      {{"triangle", 2, 4}, {"triangle", 2, 8}, {"tetrahedron", 3, 4}, {"tetrahedron", 3, 7}}));
  const auto path = test::shared_path("reference/nodes_" + shape + "_N" + std::to_string(order) + ".csv");
  if (!path) return;
  const Matrix& nodes = reference_element(default_shape(dimension), order).points;
  const auto rows = test::read_csv(*path);
  REQUIRE(std::ssize(rows) == nodes.rows);
  for (const auto& row : rows) {
    std::vector<double> distances(nodes.rows);
    for (int v = 0; v < nodes.columns; ++v) {
      const double expected = std::stod(row.at("L" + std::to_string(v)));
      for (int i = 0; i < nodes.rows; ++i) distances[i] += std::abs(nodes(i, v) - expected);
    }
    CHECK(std::ranges::min(distances) < 1e-13);
  }
}

TEST_CASE("the Vandermonde matrices have the published condition numbers") {
  const auto path = test::shared_path("reference/nodes_parameters.csv");
  if (!path) return;
  const std::vector<std::string> columns{"cond_interval", "cond_triangle", "cond_tetrahedron"};
  for (const auto& row : test::read_csv(*path)) {
    const int order = std::stoi(row.at("order"));
    for (int dimension = 1; dimension <= 3 && order <= ReferenceElement::kMaxOrder; ++dimension) {
      CAPTURE(dimension, order);
      const ReferenceElement& element = reference_element(default_shape(dimension), order);
      const double condition =
          std::sqrt(largest_eigenvalue(element.mass) * largest_eigenvalue(element.inverse_mass));
      CHECK(std::abs(condition / std::stod(row.at(columns[dimension - 1])) - 1) < 1e-10);
    }
  }
}

TEST_CASE("an order out of range is refused with the range") {
  const int order = GENERATE(-1, 0, 9);
  CHECK_THROWS_AS(reference_element(default_shape(2), order), InputError);
  CHECK_THROWS_WITH(reference_element(default_shape(2), order), says("from 1 to 8"));
}
