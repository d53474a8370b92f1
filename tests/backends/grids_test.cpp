// Generated kernels with products on quadrature grids, folds and curved elements, against the host.
#include <opflow/core/expr/parser.hpp>

#include "support/catch.hpp"
#include "support/curved.hpp"
#include "support/equations.hpp"
#include "with_plan.hpp"

namespace opflow::test {
namespace {

void check_against_host(const Operator& op, const Mesh& mesh, int order, const std::string& mapping,
                        DType precision = DType::Float64) {
  const auto run = [&](const Discretization& dg) {
    return bind(op, dg)({{"p", noise(dg)}, {"u", noise(dg, Shape{mesh.dimension()}, 2)}});
  };
  const Fields expected = run({mesh, order, on_host(precision)});
  for (const auto& [name, field] : run({mesh, order, {.precision = precision, .mapping = mapping}})) {
    CAPTURE(name, mapping, order);
    const std::vector<double> values = expected.at(name).values();
    CHECK(distance(field.values(), values) <=
          (precision == DType::Float64 ? 1e-12 : 1e-4) * magnitude(values));
  }
}

Operator parsed(const std::vector<std::string>& texts) {
  NamedExprs results;
  for (const std::string& text : texts)
    results.emplace_back(
        text,
        parse(text, {.boundaries = [] { return Boundaries{{"default", {{"p", x() * normal()[0]}}}}; }}));
  return Operator(results);
}

}  // namespace

TEST_CASE("over-integrated terms and folds match the host in every mapping", "[oclgrind]") {
  if (!has_opencl()) return;
  const auto [mapping, dimension] =
      GENERATE(std::pair("lanes", 3), std::pair("tiles", 2), std::pair("mma", 3));
  // The first has three levels, with folds between them.
  const Operator op =
      parsed({"$1 = weak_div(on_quadrature(p * u, 7)) - lift(on_quadrature(avg(p^2) * jump(u)[0], 7));"
              "($1 - element_mean($1)) / element_maximum(on_quadrature(abs(jump(p)), 7)) + "
              "dot(nodal_values(p), nodal_values(x))",
              "on_quadrature(grad(p)[0] * x, 7)"});
  check_against_host(op, rough_box(dimension, dimension == 2 ? 2 : 1), 2, mapping);
}

TEST_CASE("the extremes of bools match the host in vector lanes") {
  if (!has_opencl()) return;
  check_against_host(
      parsed({"[maximum(p > 0), minimum(p > 0)]", "[element_maximum(p > 0.5), element_minimum(p < 0.5)]"}),
      rough_box(2, 2), 1, "lanes");
}

TEST_CASE("curved and straight groups match the host in every mapping", "[oclgrind]") {
  if (!has_opencl()) return;
  const std::string mapping = GENERATE("lanes", "tiles", "mma");
  check_against_host(parsed({"lift(dot(n, jump(p * u))) - div(u) + x", "norm(p)"}), disk(4, 2), 2, mapping);
}

TEST_CASE("warps that share elements match the host, in one launch for all groups", "[oclgrind]") {
  if (!has_opencl()) return;
  // Without room, they exchange the operands of one step at a time.
  const auto [plan, precision] =
      GENERATE(std::pair("warps=2 joins_groups=1", DType::Float64),
               std::pair("warps=2 joins_groups=1 staging_bytes=0", DType::Float32));
  CAPTURE(plan);
  const auto joined = with_plan(plan);
  const Mesh mesh = disk(8, 2);
  const Operator op = parsed({"lift(dot(n, jump(p * u))) - div(u) + element_mean(p)", "norm(p)"});
  check_against_host(op, mesh, 3, "mma", precision);

  const Discretization dg(mesh, 3, {.precision = precision, .mapping = "mma"});
  const auto launches = [&] { return bind(parsed({"grad(p)"}), dg).explain({{"p", noise(dg)}}).kernels; };
  CHECK(launches() == 1);
  const auto apart = with_plan("joins_groups=0");
  CHECK(launches() == 2);
}

TEST_CASE("grids match the host at all sizes", "[.thorough]") {
  if (!has_opencl()) return;
  const std::string mapping = GENERATE("lanes", "tiles", "mma");
  const auto [dimension, order] = GENERATE(table<int, int>({{1, 3}, {2, 1}, {2, 5}, {3, 1}, {3, 3}, {3, 5}}));
  const DType precision = order == 5 && dimension == 2 ? DType::Float32 : DType::Float64;
  CAPTURE(dimension);
  ConservationLaw law = acoustics(dimension);
  const Mesh curved = bent_box(dimension, dimension == 3 ? 3 : 6, 3);
  check_against_host(right_hand_side(law), curved, order, mapping, precision);
  law.viscous_flux.emplace("p", element_mean(pow(input("p"), 2)) * grad(input("p")));
  law.quadrature = 2 * order + 3;
  check_against_host(right_hand_side(law), curved, order, mapping, precision);
  check_against_host(parsed({"on_quadrature(jump(p) * n, 9)", "integral(on_quadrature(p^3, 9))",
                             "element_minimum(grad(p))", "exponential_filter(u, 0, 4)"}),
                     curved, order, mapping, precision);
}

}  // namespace opflow::test
