#include <opflow/arrays/array.hpp>

#include "odd_driver.hpp"
#include "support/catch.hpp"
#include "support/curved.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

TEST_CASE("a repeated conversion is one kernel, and asks the driver for nothing else") {
  if (!has_opencl()) return;
  const DiscretizationOptions options{.mapping = GENERATE("lanes", "tiles", "mma")};
  const Discretization fine(bent_box(2, 6, 2), 3, options), coarse(bent_box(2, 6, 2), 2, options);
  const Field u = noise(fine),
              side = coarse.field(std::vector(36, 1.0), {DType::Complex64, Domain::boundary("xmax")});
  const Array array = to_array(fine, u), on_side = to_array(coarse, side);
  const auto check = [&](const Discretization& dg, const std::function<void()>& convert) {
    convert();
    const Statistics before = dg.statistics();
    const DriverCalls earlier = driver_calls();
    convert();
    CHECK(driver_calls().kernels == earlier.kernels + 1);
    CHECK(driver_calls().transfers == earlier.transfers);
    CHECK(driver_calls().objects_made == earlier.objects_made);
    CHECK(dg.statistics().kernel_launches == before.kernel_launches + 1);
    CHECK(dg.statistics().compile_seconds == before.compile_seconds);
  };
  check(fine, [&] { to_array(fine, u); });
  check(fine, [&] { to_field(fine, array); });
  check(coarse, [&] { to_array(coarse, side); });
  check(coarse, [&] { to_field(coarse, on_side, side.type()); });
  check(coarse, [&] { coarse.project(u); });

  const DriverCalls earlier = driver_calls();
  noise(fine, Shape{7}).values();
  CHECK(driver_calls().transfers >= earlier.transfers + 2);
  CHECK(driver_calls().objects_made > earlier.objects_made);
}
