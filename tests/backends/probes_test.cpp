#include <opflow/core/expr/parser.hpp>
#include <opflow/scheduler/profile.hpp>

#include "support/catch.hpp"
#include "support/shapes.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

TEST_CASE("a thousand probes of a field take two launches, and no array of the mesh's size", "[oclgrind]") {
  const Discretization dg(rough_box(2, 24), 2, GENERATE(from_range(backends({"lanes", "tiles"}))));
  const Fields fields{{"u", dg.interpolate(stack({x() * y(), 1 - x(), y() * y()}))}};
  std::vector<Expr> probes;
  std::vector<double> expected;
  for (int i = 0; i < 1000; ++i) {
    const double a = i / 999.0, b = i * 37 % 1000 / 999.0;
    probes.push_back(probe(input("u")[i % 3], stack({a, b})));
    expected.push_back(std::array{a * b, 1 - a, b * b}[i % 3]);
  }
  const BoundOperator sample = bind({{"values", stack(probes)}}, dg);
  CHECK(distance(sample(fields).at("values").values(), expected) < 1e-13);
  const Explanation plan = sample.explain(fields);
  CHECK(plan.kernels == 2);
  CHECK(plan.peak_bytes < 2 * std::ssize(fields.at("u").values()) * size_of(DType::Float64));
}

TEST_CASE("a probe takes derivatives, values of elements, numbers and other probes", "[oclgrind]") {
  const DType precision = GENERATE(DType::Float64, DType::Float32);
  const Discretization dg(box_mesh({.cells = {4}}), 3, GENERATE_COPY(from_range(backends({""}, precision))));
  const Expr values = parse(
      "[probe(grad(u), 0.3)[0], probe(element_mean(u), 0.1), probe(c, 0.9), probe(7, 0), "
      "probe(u * probe(u, 0.5), 1), probe(x, 0.6)]");
  const Fields given{{"u", dg.interpolate(x() * x())}, {"c", 2.5}};
  CHECK(distance(dg.evaluate(values, given).values(), {0.6, 1.0 / 48, 2.5, 7, 0.25, 0.6}) <
        (precision == DType::Float64 ? 1e-13 : 1e-5));
}

TEST_CASE("a probe of a formula computes it in few elements, on any shapes", "[oclgrind]") {
  const Mesh mesh =
      GENERATE(rough_box(2, 24), sample_mesh({Cells::Mixed2}), sample_mesh({Cells::Quadrilaterals}));
  const Discretization dg(mesh, 2, GENERATE(from_range(backends({"lanes", "tiles"}))));
  const Fields fields{{"u", dg.interpolate(x() + 2 * y())}};
  const Expr formula = input("u") * grad(input("u"))[1];
  std::vector<Expr> probes;
  std::vector<double> expected;
  for (const auto& [a, b] : {std::pair(0.03, 0.9), {0.97, 0.95}, {0.5, 0.41}, {0.9, 0.02}, {0.91, 0.02}}) {
    probes.push_back(probe(formula, stack({a, b})));
    expected.push_back(2 * (a + 2 * b));
  }
  const BoundOperator sample = bind({{"values", stack(probes)}}, dg);
  const Profiler profiler;
  CHECK(distance(sample(fields).at("values").values(), expected) < 1e-11);
  double flops = 0;
  for (const auto& row : profiler.profile().instructions) flops += row.flops;
  CHECK(flops < 5 * 2 * 600);  // Five elements of each shape.
}
