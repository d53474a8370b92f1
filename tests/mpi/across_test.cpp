#include "comparing.hpp"
#include "support/across.hpp"

using namespace opflow;
using namespace opflow::test;

TEST_CASE("across() obeys its identities on several ranks") {
  const int seed = GENERATE(range(0, 9));
  const DType precision = seed % 5 == 4 ? DType::Float32 : DType::Float64;
  check_across({cut(mesh_for_across(seed)).part, 1 + seed % 3, on_host(precision)}, seed);
}

TEST_CASE("only the shared faces of a face value travel") {
  // Two triangles share one face of three nodes, on which a rule of degree 7 has four points.
  const Discretization dg(cut(box_mesh({.cells = {1, 1}})).part, 2, on_host());
  const auto [value, reals] =
      GENERATE(std::pair(interior(input("u")) * x(), 3), std::pair(on_quadrature(interior(input("u")), 7), 4),
               std::pair(interior(element_mean(input("u"))) * face_area(), 1));
  const std::string program = bind({{"other", across(value)}}, dg).explain({{"u", noise(dg)}}).instructions;
  if (dg.mesh().element_count() == 1)
    CHECK_THAT(program, says("messages from this rank 1, bytes " + std::to_string(8 * reals) + "\n"));
}

TEST_CASE("across() obeys its identities on several ranks with OpenCL", "[.opencl]") {
  if (!has_opencl()) return;
  const auto [seed, mapping] = GENERATE(std::pair(0, "mma"), std::pair(1, "lanes"));
  check_across({cut(mesh_for_across(seed)).part, 2, {.mapping = mapping}}, seed);
}
