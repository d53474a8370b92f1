#include "support/catch.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// dot(m, nodal_values(a)) in plain order, where `a` has `entries` at each node and `m` has `rows` for each.
std::vector<double> own_products(const std::vector<double>& m, const std::vector<double>& a, int nodes,
                                 int entries, int rows) {
  const std::size_t columns = static_cast<std::size_t>(nodes) * entries;
  std::vector<double> image(m.size() / columns);
  for (std::size_t row = 0; row < image.size(); ++row)
    for (std::size_t column = 0; column < columns; ++column)
      image[row] += m[row * columns + column] * a[row / rows / nodes * columns + column];
  return image;
}

}  // namespace

TEST_CASE("each element's own matrix is applied in the kernel that computes its operand", "[oclgrind]") {
  // These leave runs of every length at the end of a row.
  const auto [dimension, order, entries, rows, precision] = GENERATE(table<int, int, int, int, DType>({
      {3, 1, 1, 1, DType::Float64},
      {1, 4, 3, 3, DType::Float64},
      {1, 6, 1, 1, DType::Float32},
  }));
  for (const DiscretizationOptions& options : backends({"lanes", "tiles"}, precision)) {
    CAPTURE(dimension, order, options.mapping);
    const Discretization dg(rough_box(dimension, 2), order, options);
    const int nodes = dg.nodes_per_element();
    const Fields given{{"m", noise(dg, Shape{rows, nodes * entries})}, {"a", noise(dg, Shape{entries}, 2)}};
    std::vector<Expr> column;
    column.reserve(static_cast<std::size_t>(nodes) * entries);
    for (int i = 0; i < nodes * entries; ++i)
      column.push_back(nodal_values(-input("a")[i % entries])[i / entries]);
    const BoundOperator op = bind({{"image", -dot(input("m"), stack(column))}}, dg);

    const std::vector<double> expected =
        own_products(given.at("m").values(), given.at("a").values(), nodes, entries, rows);
    CHECK(distance(op(given).at("image").values(), expected) < (precision == DType::Float32 ? 1e-5 : 1e-14));
    CHECK(op.explain(given).kernels == 1);
  }
}

TEST_CASE("a sum over nodes in another order is not taken for a matrix product") {
  const Discretization dg(rough_box(1, 3), 1, on_host());
  const Fields given{{"m", noise(dg, Shape{2})}, {"a", noise(dg, {}, 2)}, {"b", noise(dg, {}, 3)}};
  const std::vector<double> m = given.at("m").values(), a = given.at("a").values(),
                            b = given.at("b").values();
  const Expr of_a = nodal_values(input("a")), of_b = nodal_values(input("b"));
  const std::vector<double> turned = dg.evaluate(dot(input("m"), stack({of_a[1], of_a[0]})), given).values();
  const std::vector<double> mixed = dg.evaluate(dot(input("m"), stack({of_a[0], of_b[1]})), given).values();
  for (std::size_t i = 0; i < a.size(); ++i) {
    const std::size_t first = i / 2 * 2;
    CHECK(turned[i] == Approx(m[2 * i] * a[first + 1] + m[2 * i + 1] * a[first]));
    CHECK(mixed[i] == Approx(m[2 * i] * a[first] + m[2 * i + 1] * b[first + 1]));
  }
}
