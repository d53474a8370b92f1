#include <opflow/solver/capacity.hpp>

#include <opflow/core/base/error.hpp>

#include "support/catch.hpp"
#include "support/solving.hpp"

using namespace opflow;

TEST_CASE("a problem is refused if three copies of its state exceed the memory") {
  const Device host = Device::find("host");
  // Tetrahedra of order 4 with four components: 140 numbers each.
  const double fitting = static_cast<double>(host.memory()) / (3 * 140 * 8);
  CHECK_NOTHROW(require_room({0.99 * fitting, default_shape(3), 4, 4, DType::Float64}, host));
  CHECK_NOTHROW(require_room({1.99 * fitting, default_shape(3), 4, 4, DType::Float32}, host));
  CHECK_THROWS_AS(require_room({1.01 * fitting, default_shape(3), 4, 4, DType::Float64}, host), InputError);
  CHECK_THROWS_WITH(require_room({1e12, default_shape(3), 4, 4, DType::Float64}),
                    says("1.4e+14 unknowns and need at least 3.36 PB") && says("largest device"));
}

TEST_CASE("a program too large for the device is refused before anything is allocated") {
  for (const DiscretizationOptions& options : test::backends()) {
    const Discretization dg(box_mesh({.cells = {12, 12, 12}}), 8, options);
    const std::int64_t each = dg.mesh().element_count() * dg.nodes_per_element() * 8;
    const Expr row = stack(std::vector<Expr>(64, x()));
    const Expr huge = stack(std::vector<Expr>(dg.device().memory() / (64 * each) + 1, row));
    CHECK_THROWS_WITH(dg.evaluate(huge), says("10368 elements of order 8: ") && says("but the device has"));
    CHECK(dg.statistics().allocations == 0);
  }
}
