#include <opflow/solver/discretization_impl.hpp>

#include "random_graph.hpp"
#include "support/catch.hpp"
#include "support/seeds.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// Values stay below 30, but each derivative in a chain can multiply rounding errors by a thousand.
void check_values(const RandomGraph& graph, const Discretization& dg) {
  const Operator op = graph.results();
  const Fields results = graph.evaluate(dg);
  for (const auto& [name, e] : op.results()) {
    INFO(to_string(e));
    CHECK(distance(results.at(name).values(), graph.expected(name)) < 1e-8);
  }
}

/// The host can interpret what is compiled for any device. The bits of `choice` are the options.
void check_on_host(const RandomGraph& graph, int seed, int choice) {
  CAPTURE(seed, choice);
  const Discretization dg = graph.discretize(on_host());
  CompileOptions& options = dg.impl().options;
  options.fuse = choice & 1;
  options.hoist = choice & 2;
  options.spare_accumulators = choice & 4;
  check_values(graph, dg);
}

/// Nine seeds in a row pair each mapping with each dimension.
const char* mapping_for(int seed) { return std::array{"tiles", "lanes", "mma"}[(seed + seed / 3) % 3]; }

}  // namespace

TEST_CASE("a random graph has the values of its single operations, however it is compiled") {
  const int seed = GENERATE(range(0, seeds(24)));
  const RandomGraph graph(seed, 50);
  for (int choice = 0; choice < 8; ++choice) check_on_host(graph, seed, choice);
}

TEST_CASE("a random graph that reads the neighbours' face values has the values of its single operations") {
  const int seed = GENERATE(range(0, seeds(12)));
  CAPTURE(seed);
  const RandomGraph graph(seed, 30, RandomGraph::Functions::Few, 10);
  const Discretization dg = graph.discretize(on_host());
  dg.impl().options.fuse = seed & 1;
  check_values(graph, dg);
  if (seed % 12 >= 9 && has_opencl()) {
    const RandomGraph smaller(seed, 8, RandomGraph::Functions::Few, 4);
    check_values(smaller, smaller.discretize({.mapping = mapping_for(seed)}));
  }
}

TEST_CASE("removing a random graph's annotations changes no result") {
  const int seed = GENERATE(range(0, seeds(12)));
  const RandomGraph graph(1000 + seed, 40);
  const Discretization dg = graph.discretize(on_host());
  const Fields annotated = graph.evaluate(dg, true);
  for (const auto& [name, bare] : graph.evaluate(dg)) {
    CAPTURE(seed, name);
    CHECK(annotated.at(name).type() == bare.type());
    CHECK(distance(annotated.at(name).values(), bare.values()) == 0);
  }
}

TEST_CASE("fused kernels give a random graph the host's values") {
  if (!has_opencl()) return;
  const int seed = GENERATE(range(0, seeds(5)));
  CAPTURE(seed, mapping_for(seed));
  const RandomGraph graph(seed, 20);
  check_values(graph, graph.discretize({.mapping = mapping_for(seed)}));
}

TEST_CASE("unfused kernels give a random graph the host's values") {
  if (!has_opencl()) return;
  const int seed = GENERATE(range(0, seeds(3)));
  CAPTURE(seed, mapping_for(seed + 1));
  const RandomGraph graph(seed, 12);
  check_values(graph, graph.discretize({.mapping = mapping_for(seed + 1), .fuse = false}));
}

TEST_CASE("a random graph on any shapes has the values of its single operations, however it is compiled") {
  const int seed = GENERATE(range(0, seeds(18)));
  const RandomGraph graph = RandomGraph::on_other_shapes(seed, 30, RandomGraph::Functions::Few, 3);
  for (const int choice : {seed % 8, 7 - seed % 8}) check_on_host(graph, seed, choice);
}

TEST_CASE("fused kernels give a random graph on any shapes the host's values") {
  if (!has_opencl()) return;
  const int seed = GENERATE(range(0, seeds(3)));
  CAPTURE(seed, mapping_for(seed));
  const RandomGraph graph = RandomGraph::on_other_shapes(seed, 8, RandomGraph::Functions::Few, 1);
  check_values(graph, graph.discretize({.mapping = mapping_for(seed)}));
}
