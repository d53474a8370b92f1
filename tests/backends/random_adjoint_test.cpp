#include "random_graph.hpp"
#include "support/seeds.hpp"
#include "support/transposes.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

constexpr auto kAll = RandomGraph::Functions::All;

Linearisation linearise(const Operator& op, const Discretization& host) {
  return {op, host, RandomGraph::arguments(host), {"u", "v", "e", "c"}};
}

}  // namespace

TEST_CASE("the adjoint of a random graph, by fields and by a number, is its tangent's transpose") {
  const int seed = GENERATE(range(0, seeds(12)));
  CAPTURE(seed);
  const RandomGraph graph(6000 + seed, 40, kAll, seed % 3);
  const Discretization host = graph.discretize(on_host());
  linearise(graph.results(), host).check(host);
}

TEST_CASE("the adjoint of a random graph on any shapes is its tangent's transpose") {
  const int seed = GENERATE(range(0, seeds(18)));
  CAPTURE(seed);
  const RandomGraph graph = RandomGraph::on_other_shapes(7000 + seed, 25, kAll, seed % 2);
  const Discretization host = graph.discretize(on_host());
  linearise(graph.results(), host).check(host);
}

TEST_CASE("the adjoint of a random graph has a tangent and an adjoint in turn") {
  const int seed = GENERATE(range(0, seeds(8)));
  CAPTURE(seed);
  const RandomGraph graph =
      seed % 2 ? RandomGraph::on_other_shapes(8000 + seed / 2, 15, kAll) : RandomGraph(8000 + seed, 20, kAll);
  const Discretization host = graph.discretize(on_host());
  const Linearisation first = linearise(graph.results(), host);
  Fields given = first.arguments;
  std::erase_if(given, [](const auto& named) { return named.first.starts_with("change"); });
  NamedExprs gradients = first.transposed->results();
  for (auto& [name, e] : gradients) name = "gradient by " + name;
  std::vector<std::string> by{"u", "v", "e", "c"};
  for (const auto& [name, field] : given)
    if (name.starts_with("weight") && field.type().dtype == DType::Float64) by.push_back(name);
  Linearisation(Operator(gradients), host, given, by).check(host);
}

TEST_CASE("generated kernels compute the adjoint of a random graph") {
  if (!has_opencl()) return;
  const int seed = GENERATE(range(0, seeds(3)));
  CAPTURE(seed);
  const RandomGraph graph =
      seed / 3 % 2 ? RandomGraph::on_other_shapes(9000 + seed, 12, kAll) : RandomGraph(9000 + seed, 12, kAll);
  linearise(graph.results(), graph.discretize(on_host()))
      .check(graph.discretize({.mapping = std::array{"tiles", "lanes", "mma"}[seed % 3]}));
}
