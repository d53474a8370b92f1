#include <opflow/solver/discretization_impl.hpp>

#include "odd_driver.hpp"
#include "support/catch.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

TEST_CASE("the default device has float64, and one below OpenCL 1.2 is not listed") {
  const std::vector<Device> all = Device::all();
  if (all.size() < 3) return void(std::puts("skipped: there are fewer than three OpenCL devices"));
  CHECK(std::ranges::count(all, kOldGpu, &Device::name) == 0);
  CHECK(all.back().name() == kFloat32Gpu);
  CHECK(all.front().kind() != Device::Kind::Host);
  unsetenv("OPFLOW_DEVICE");
  CHECK(Device::preferred() == all.front());

  const Device single = Device::find(kFloat32Gpu);
  CHECK_THROWS_WITH(Discretization(periodic_box(1, 2), 1, {.device = single}),
                    says("cannot compute in float64"));
  const Discretization dg(periodic_box(1, 2), 1, {.device = single, .precision = DType::Float32});
  CHECK(dg.evaluate(input("a") * 3, {{"a", 14}}).value() == 42);
}

TEST_CASE("ghosts are on the device before later work reads them, however late a write arrives") {
  if (!has_opencl()) return;
  const Discretization dg(periodic_box(1, 2), 1, {.mapping = GENERATE("lanes", "tiles")});
  Backend& backend = dg.impl().runtime->backend();
  const std::unique_ptr<StagingBuffer> staging = backend.make_staging_buffer(16);
  staging->download(8)->wait();
  std::ranges::fill(staging->memory(), std::byte{7});
  writes_late = true;
  staging->upload(8);
  writes_late = false;
  std::vector<std::byte> found(8);
  backend.processor().read(staging->buffer(), 8, found);
  CHECK(found == std::vector(8, std::byte{7}));
}
