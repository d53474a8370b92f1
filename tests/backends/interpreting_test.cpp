// Work that the host interprets in a device's stead.
#include <cstdlib>

#include <opflow/solver/bound_operator.hpp>

#include "random_graph.hpp"
#include "support/catch.hpp"
#include "support/seeds.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// Discretizations that are made while it lives have the users' default.
std::shared_ptr<void> allow_interpreting() {
  setenv("OPFLOW_INTERPRET", "on", 1);
  return {nullptr, [](void*) { setenv("OPFLOW_INTERPRET", "off", 1); }};
}

}  // namespace

TEST_CASE("an interpreted program gives a random graph the host's values, in each mapping's layout") {
  if (!has_opencl()) return;
  const auto allowed = allow_interpreting();
  const int seed = GENERATE(range(0, seeds(18)));
  const char* mapping = std::array{"tiles", "lanes", "mma"}[(seed + seed / 3) % 3];
  CAPTURE(seed, mapping);
  const RandomGraph graph = seed % 2 ? RandomGraph::on_other_shapes(seed, 8, RandomGraph::Functions::Few, 2)
                                     : RandomGraph(seed, 20, RandomGraph::Functions::Few, 2);
  const Discretization dg = graph.discretize({.mapping = mapping});
  const BoundOperator bound = seldom(bind(graph.results(), dg));
  const Fields arguments = RandomGraph::arguments(dg);
  CHECK(bound.explain(arguments).source.find("first0") == std::string::npos);
  for (const auto& [name, field] : bound(arguments))
    CHECK(distance(field.values(), graph.expected(name)) < 1e-8);
}

TEST_CASE("a program gets its kernels once it has run often, or at once on a large mesh") {
  if (!has_opencl()) return;
  const auto allowed = allow_interpreting();
  const Operator op{{"mass", integral(input("u") * x())}};
  const auto runs_before_kernels = [&](int cells) {
    const Discretization dg(rough_box(2, cells), 4);
    const BoundOperator bound = seldom(bind(op, dg));
    const Fields arguments{{"u", dg.field(std::vector<double>(dg.node_count(), 6))}};
    int runs = 0;
    for (; runs < 1000 && bound.explain(arguments).source.empty(); ++runs)
      REQUIRE(bound(arguments).at("mass").value() == Approx(3).epsilon(1e-13));
    CHECK(bound(arguments).at("mass").value() == Approx(3).epsilon(1e-13));
    return runs;
  };
  const int on_small_mesh = runs_before_kernels(4);
  CHECK(on_small_mesh > 100);
  CHECK(on_small_mesh < 1000);
  CHECK(runs_before_kernels(300) == 0);
}

TEST_CASE("evaluate reuses its kernel for a formula with other numbers") {
  if (!has_opencl()) return;
  const char* mapping = GENERATE("lanes", "tiles", "mma");
  const DType precision = GENERATE(DType::Float64, DType::Float32);
  CAPTURE(mapping, precision);
  const Discretization dg(rough_box(2, 2), 2, {.precision = precision, .mapping = mapping});
  const auto source_with = [&](double a, double b) {
    const BoundOperator bound = seldom(bind({{"mean", integral(a * x() * x() + b)}}, dg));
    CHECK(bound({}).at("mean").value() == Approx(a / 3 + b).epsilon(1e-6));
    return bound.explain({}).source;
  };
  const std::string first = source_with(3, 0.7);
  CHECK_FALSE(first.empty());
  CHECK(source_with(-4.5, 1e3) == first);
}
