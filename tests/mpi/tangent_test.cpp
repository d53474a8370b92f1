#include "backends/random_graph.hpp"
#include "comparing.hpp"
#include "support/differences.hpp"
#include "support/transposes.hpp"

using namespace opflow;
using namespace opflow::test;

TEST_CASE("the tangents of a random graph match the serial ones") {
  for (const int seed : {5000, 5001, 5002, 5003}) {
    CAPTURE(seed, world().rank());
    const RandomGraph graph(seed, 30, RandomGraph::Functions::All);
    const Discretization whole = graph.discretize(on_host());
    const Meshes meshes = cut(whole.mesh());
    const Discretization part(meshes.part, whole.order(), on_host());
    Fields given = RandomGraph::arguments(whole), shares{{"c", given.at("c")}};
    given.emplace("change", noise(whole, {}, 9));
    for (const auto& [name, field] : given)
      if (!shares.contains(name)) shares.emplace(name, part.field(share_of(field, meshes), field.type()));

    // A boundary's values do not go element by element, so they are lifted.
    NamedExprs results = graph.results().results();
    const Fields values = graph.evaluate(whole);
    for (auto& [name, e] : results)
      if (values.at(name).type().domain->kind == Domain::Kind::Boundary) e = lift(e);
    const Operator tangents = tangents_of(results, "u");
    const Fields serial = bind(tangents, whole)(given);
    for (const auto& [name, found] : bind(tangents, part)(shares)) {
      CAPTURE(to_string(graph.results()[name]));
      const std::vector<double> expected = share_of(serial.at(name), meshes);
      CHECK(distance(found.values(), expected) < 1e-9 * (1 + magnitude(expected)));
    }
  }
}

TEST_CASE("the adjoints of a random graph match the serial ones") {
  for (const int seed : {5004, 5005, 5006, 5007, 5008, 5009}) {
    CAPTURE(seed, world().rank());
    const RandomGraph graph = seed % 2
                                  ? RandomGraph::on_other_shapes(seed, 25, RandomGraph::Functions::All, 1)
                                  : RandomGraph(seed, 30, RandomGraph::Functions::All, 1);
    const Discretization whole = graph.discretize(on_host());
    const Meshes meshes = cut(whole.mesh());
    const Discretization part(meshes.part, whole.order(), on_host());

    const Expr u = input("u"), point = stack(std::vector<Expr>(whole.mesh().dimension(), 0.37));
    NamedExprs results = graph.results().results();
    const Fields values = graph.evaluate(whole);
    for (auto& [name, e] : results)
      if (values.at(name).type().domain->kind == Domain::Kind::Boundary) e = lift(e);
    results.emplace_back("points", probe(u * u, point) * u + point_source(input("c") * u, point));
    const Linearisation serial(Operator(results), whole, RandomGraph::arguments(whole), {"u", "v", "e", "c"});
    serial.check(whole);

    Fields shares;
    for (const auto& [name, field] : serial.arguments)
      shares.emplace(name, part.field(share_of(field, meshes), field.type()));
    const Fields expected = bind(*serial.transposed, whole)(serial.arguments);
    for (const auto& [name, found] : bind(*serial.transposed, part)(shares)) {
      CAPTURE(name);
      CHECK(distance(found.values(), share_of(expected.at(name), meshes)) <=
            1e-12 * magnitude(expected.at(name).values()));
    }
  }
}
