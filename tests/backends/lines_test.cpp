// The mapping for quadrilaterals, hexahedra and prisms, against the host.
#include <opflow/core/expr/pairs.hpp>

#include "support/catch.hpp"
#include "support/shapes.hpp"
#include "support/solving.hpp"
#include "with_plan.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// A nonlinear law with a boundary state, whose rate feeds a second product, a fold and a sum.
Operator stage(int dimension, int quadrature) {
  const Expr u = input("u"), v = input("v"), n = normal();
  const Boundaries sides{{"xmin", {{"u", 1 + sqrt(2 + v)}}}, {"default", {}}};
  const auto sampled = [&](const Expr& e) { return quadrature ? on_quadrature(e, quadrature) : e; };
  const Expr flux = u / (3 + v) * position(dimension);
  const Expr rate = weak_div(sampled(flux)) - lift(sampled(dot(avg(flux, sides), n) + jump(u, sides)));
  const Expr slope = grad(v) - lift(jump(v, sides) * n) / 2;
  return Operator(
      {{"rate", rate}, {"second", div(slope * rate) + element_mean(rate)}, {"total", integral(rate * v)}});
}

struct Computed {
  Fields results;
  std::string source;
};

Computed compute(const Operator& op, const Discretization& dg, const char* plan = "") {
  const auto planned = with_plan(plan);
  const BoundOperator bound = bind(op, dg);
  const Fields given{{"u", noise(dg)}, {"v", dg.evaluate(sin(9 * input("u")), {{"u", noise(dg)}})}};
  return {bound(given), bound.explain(given).source};
}

/// The tolerance is relative to the largest value, and allows for some hundred roundings.
void check_like_host(const Computed& computed, const Operator& op, const Mesh& mesh, int order,
                     double tolerance = 1e-13) {
  for (const auto& [name, field] : compute(op, Discretization(mesh, order, on_host())).results) {
    const std::vector<double> expected = field.values();
    const double size = std::max(1.0, distance(expected, std::vector<double>(expected.size())));
    CAPTURE(name);
    CHECK(distance(computed.results.at(name).values(), expected) < tolerance * size);
  }
}

}  // namespace

TEST_CASE("lines give the host's values") {
  if (!has_opencl()) return;
  using enum Cells;
  const auto [kind, form, order, quadrature, mapping] = GENERATE(table<Cells, Form, int, int, const char*>({
      {Hexahedra, Form::Affine, 3, 0, "tiles"},
      {Hexahedra, Form::Curved, 2, 0, "mma"},
      {Hexahedra, Form::General, 1, 0, "lanes"},
      {Hexahedra, Form::General, 2, 7, "tiles"},
      {Hexahedra, Form::Affine, 1, 4, "lanes"},
      {Quadrilaterals, Form::Curved, 4, 0, "tiles"},
      {Quadrilaterals, Form::Affine, 2, 9, "tiles"},
      {Mixed2, Form::General, 2, 0, "tiles"},
      {Mixed2, Form::General, 1, 0, "lanes"},
      {Prisms, Form::Affine, 2, 0, "tiles"},
  }));
  CAPTURE(kind, form, order, quadrature, mapping);
  const Mesh mesh = sample_mesh({kind, form, 3});
  const Operator op = stage(mesh.dimension(), quadrature);
  const Computed computed = compute(op, Discretization(mesh, order, {.mapping = mapping}));
  CHECK_THAT(computed.source, says("slots0"));
  check_like_host(computed, op, mesh, order);
}

TEST_CASE("members of a team wait for one another", "[oclgrind]") {
  if (!has_opencl()) return;
  using enum Cells;
  const auto [kind, form, quadrature] = GENERATE(table<Cells, Form, int>(
      {{Hexahedra, Form::General, 0}, {Hexahedra, Form::Affine, 6}, {Prisms, Form::Affine, 0}}));
  const Mesh mesh = sample_mesh({kind, form});
  const Operator op = stage(3, quadrature);
  // Three teams do not divide a mesh's padding, so the last group has a spare one.
  check_like_host(compute(op, Discretization(mesh, 2, {.mapping = "tiles"}), "teams=3"), op, mesh, 2);
}

TEST_CASE("lines work in float32") {
  if (!has_opencl()) return;
  const Mesh mesh = sample_mesh({GENERATE(Cells::Prisms, Cells::Hexahedra)});
  const Operator op = stage(3, 0);
  check_like_host(compute(op, Discretization(mesh, 2, {.precision = DType::Float32, .mapping = "tiles"})), op,
                  mesh, 2, 1e-4);
}

TEST_CASE("a matrix that mixes all axes is applied along one after another") {
  if (!has_opencl()) return;
  const Mesh mesh = sample_mesh({GENERATE(Cells::Prisms, Cells::Hexahedra)});
  const Operator op({{"modes", to_modes(input("u") * input("v"))}});
  const Computed computed = compute(op, Discretization(mesh, 2, {.mapping = "tiles"}));
  CHECK_THAT(computed.source, says("slots0"));
  check_like_host(computed, op, mesh, 2);
}

TEST_CASE("what lines stage, and in which order they work, changes no bit") {
  if (!has_opencl()) return;
  const Discretization dg(sample_mesh({Cells::Quadrilaterals, Form::General, 3}), 3, {.mapping = "tiles"});
  const char* plan =
      GENERATE("stage_inputs=0 neighbours_ahead=0 skewed=0 in_registers=1", "stage_faces=1 slots=1");
  CAPTURE(plan);
  const Computed usual = compute(stage(2, 0), dg), other = compute(stage(2, 0), dg, plan);
  CHECK(other.source != usual.source);
  for (const auto& [name, field] : usual.results) CHECK(other.results.at(name).values() == field.values());
}

TEST_CASE("pairs on OpenCL give the host's values", "[oclgrind]") {
  if (!has_opencl()) return;
  const auto [dimension, order, mapping] = GENERATE(
      table<int, int, const char*>({{1, 3, "lanes"}, {1, 2, "tiles"}, {2, 3, "lanes"}, {3, 2, "tiles"}}));
  CAPTURE(dimension, order, mapping);
  const Expr u = input("u"), flux = log_mean(2 + u) * interior(dot(position(dimension), normal()));
  const Expr share = abs(element_mean(u));
  const Operator op({{"rate", (1 - share) * flux_differences(flux) - lumped_lift(flux) +
                                  share * subcell_differences(flux + interior(u), Pairs::OneSided)}});
  const Mesh mesh = dimension == 1 ? periodic_box(1, 5)
                                   : sample_mesh({dimension == 2 ? Cells::Quadrilaterals : Cells::Hexahedra,
                                                  Form::General, 3, /*periodic=*/true});
  const auto rate = [&, order = order](const DiscretizationOptions& options) {
    const Discretization dg(mesh, order, options);
    return bind(op, dg)({{"u", noise(dg)}}).at("rate").values();
  };
  const std::vector<double> expected = rate(on_host());
  CHECK(distance(rate({.mapping = mapping}), expected) < 1e-13 * magnitude(expected));
}

TEST_CASE("a line computes each pair once") {
  if (!has_opencl()) return;
  const int order = GENERATE(1, 2, 3, 4);
  const Discretization dg(sample_mesh({Cells::Hexahedra}), order, {.mapping = "tiles"});
  const Operator op({{"sum", flux_differences(log_mean(input("u")) * normal()[0])}});
  const std::string source = bind(op, dg).explain({{"u", noise(dg)}}).source;
  int calls = 0;
  for (std::size_t at = 0; (at = source.find("plain_reciprocal_double(v", at + 1)) != std::string::npos;)
    ++calls;
  CHECK(calls == 3 * order * (order + 1) / 2);
}
