#include <opflow/solver/discretization_impl.hpp>

#include "support/across.hpp"
#include "support/seeds.hpp"

using namespace opflow;
using namespace opflow::test;

TEST_CASE("across() obeys its identities, however it is compiled") {
  const int seed = GENERATE(range(0, seeds(18)));
  const Discretization dg(mesh_for_across(seed), 1 + seed % 4,
                          on_host(seed % 5 == 4 ? DType::Float32 : DType::Float64));
  dg.impl().options.fuse = seed & 1;
  dg.impl().options.hoist = seed & 2;
  check_across(dg, seed);
}

TEST_CASE("across() obeys its identities in every mapping", "[oclgrind]") {
  if (!has_opencl()) return;
  const int seed = GENERATE(range(0, seeds(3)));
  const std::string mapping = std::array{"mma", "lanes", "tiles"}[(seed + seed / 3 + seed / 9) % 3];
  const DType precision = seed % 4 == 2 ? DType::Float32 : DType::Float64;
  CAPTURE(mapping);
  check_across(
      {mesh_for_across(seed), 2, {.precision = precision, .mapping = mapping, .fuse = seed % 5 != 4}}, seed);
}

TEST_CASE("both sides of a face have the same points, on every grid") {
  const int dimension = GENERATE(2, 3);
  const Discretization dg(rough_box(dimension, 2), 3, on_host());
  const Expr here = position(dimension) + 0 * normal();
  std::vector<Identity> same{{"nodes", across(here), here}};
  for (int degree = 1; degree <= Domain::kMaxQuadrature; ++degree)
    same.push_back(
        {std::to_string(degree), across(on_quadrature(here, degree)), on_quadrature(here, degree)});
  check_identities(dg, same);
}

TEST_CASE("across() reads an argument on faces, and the coordinates beyond a periodic seam") {
  for (const DiscretizationOptions& options : backends()) {
    const Discretization dg(periodic_box(1, 4), 1, options);
    const Field ends = dg.evaluate(interior(x()));
    std::vector<double> expected = ends.values();
    for (double& end : expected) end = end == 0 || end == 1 ? 1 - end : end;
    CHECK(dg.evaluate(across(input("f")), {{"f", ends}}).values() == expected);
    CHECK(dg.evaluate(across(x())).values() == expected);
  }
}
