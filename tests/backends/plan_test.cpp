#include "support/catch.hpp"
#include "support/solving.hpp"
#include "with_plan.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

struct Planned {
  std::string source;
  std::vector<double> values;
};

/// A stage with a division in its flux, at the nodes or on a grid.
Planned run_with_plan(const char* mapping, int quadrature, const char* plan) {
  const Discretization dg(rough_box(3, 2), 2, {.mapping = mapping});
  const Expr u = input("u");
  const Boundaries open{{"default", {}}};
  const auto sampled = [&](const Expr& e) { return quadrature ? on_quadrature(e, quadrature) : e; };
  const Expr rate =
      weak_div(sampled(u / (3 + u) * position(3))) - lift(sampled(jump(u, open) / (3 + avg(u, open))));
  const auto planned = with_plan(plan);
  const BoundOperator op = bind({{"next", u + rate}}, dg);
  const Fields given{{"u", noise(dg)}};
  return {op.explain(given).source, op(given).at("next").values()};
}

}  // namespace

TEST_CASE("a plan's choices change the kernel, and no bit of its result") {
  if (!has_opencl()) return;
  const auto [mapping, quadrature, plan] = GENERATE(table<const char*, int, const char*>({
      {"lanes", 0, "registers=6 face_ahead=1"},
      {"lanes", 5, "prefetches=1 streams=1"},
      {"tiles", 0, "in_registers=1 batch=2 staging_bytes=64"},
      {"tiles", 5, "chunk_steps=1"},
      {"mma", 0, "passes=2 in_registers=1 node_unroll=3 node_ahead=1 face_unroll=2 face_ahead=1"},
  }));
  CAPTURE(mapping, plan);
  const Planned usual = run_with_plan(mapping, quadrature, ""),
                other = run_with_plan(mapping, quadrature, plan);
  CHECK(other.source != usual.source);
  CHECK(other.values == usual.values);
}

TEST_CASE("a plan with an unknown choice is refused") {
  if (!has_opencl()) return;
  CHECK_THROWS_WITH(run_with_plan("tiles", 0, "bach=2"), says("OPFLOW_PLAN") && says("did you mean 'batch'"));
  CHECK_THROWS_WITH(run_with_plan("tiles", 0, "batch=many"), says("whole number"));
}

TEST_CASE("a viscous term has the same values in the skew form that a GPU gets") {
  const int dimension = GENERATE(1, 2, 3);
  CAPTURE(dimension);
  const Expr u = input("u");
  ConservationLaw law{.fields = {u}};
  law.viscous_flux.emplace("u", (2 + u * u) * grad(u));
  law.boundaries = Boundaries{{"default", {{"u", sin(x())}}}};

  const auto run = [&](bool for_gpu) {
    const Discretization dg(rough_box(dimension, 2), 3, on_host());
    dg.impl().options.spare_accumulators = !for_gpu;
    const BoundOperator op = bind(right_hand_side(law), dg);
    const Fields given{{"u", noise(dg)}};
    return Planned{op.explain(given).instructions, op(given).at("u").values()};
  };
  const Planned plain = run(false), skew = run(true);
  CHECK(skew.source != plain.source);
  CHECK(distance(skew.values, plain.values) < 1e-9);  // The values reach 1e4.
}
