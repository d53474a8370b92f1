#include "random_graph.hpp"
#include "support/differences.hpp"
#include "support/seeds.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

Fields with_change(const Discretization& dg, const std::string& by) {
  Fields given = RandomGraph::arguments(dg);
  given.emplace("change", by == "c" ? Field(0.9) : noise(dg, given.at(by).type(), 9));
  return given;
}

}  // namespace

TEST_CASE("the tangents of a random graph, by fields and by a number, are the limits of its differences") {
  const int seed = GENERATE(range(0, seeds(12)));
  CAPTURE(seed);
  const RandomGraph graph(2000 + seed, 40, RandomGraph::Functions::All);
  const Discretization dg = graph.discretize(on_host());
  for (const char* by : {"u", std::array{"v", "e", "c"}[seed / 3 % 3]})
    check_tangents(graph.results(), dg, with_change(dg, by), by);
}

TEST_CASE("the tangents of a random graph have tangents in turn") {
  const int seed = GENERATE(range(0, seeds(6)));
  CAPTURE(seed);
  const RandomGraph graph(3000 + seed, 25, RandomGraph::Functions::All);
  const Discretization dg = graph.discretize(on_host());
  // The first change depends on u too.
  NamedExprs firsts = graph.results().results();
  for (auto& [name, e] : firsts) e = tangent(e, input("u"), sin(input("u") + x()));
  check_tangents(Operator(firsts), dg, with_change(dg, "u"));
}

TEST_CASE("generated kernels compute the tangents of a random graph") {
  if (!has_opencl()) return;
  const int seed = GENERATE(range(0, seeds(3)));
  CAPTURE(seed);
  const RandomGraph graph(4000 + seed, 14, RandomGraph::Functions::All);
  const Discretization host = graph.discretize(on_host());
  const Discretization dg = graph.discretize({.mapping = std::array{"tiles", "lanes", "mma"}[seed % 3]});
  const Fields tangents = bind(tangents_of(graph.results().results(), "u"), dg)(with_change(dg, "u"));
  check_against_differences(tangents, graph.results(), host, with_change(host, "u"), "u");
}

TEST_CASE("the tangents of a random graph on any shapes are the limits of its differences") {
  const int seed = GENERATE(range(0, seeds(6)));
  CAPTURE(seed);
  const RandomGraph graph = RandomGraph::on_other_shapes(5000 + seed, 25, RandomGraph::Functions::All);
  const Discretization dg = graph.discretize(on_host());
  check_tangents(graph.results(), dg, with_change(dg, "u"), "u");
}
