#include <opflow/scheduler/context.hpp>

#include <opflow/backends/host/host_processor.hpp>
#include <opflow/core/base/error.hpp>
#include <opflow/solver/discretization_impl.hpp>

#include "support/catch.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

TEST_CASE("an idle buffer goes to whoever needs its size, and counts for that account") {
  Context context(host::make_processor());
  const auto a = std::make_shared<Context::Account>(), b = std::make_shared<Context::Account>();
  const Buffer* const first = context.acquire(1000, a).get();
  auto taken = context.acquire(1000, b), own = context.acquire(1000, a);
  CHECK(taken.get() == first);
  CHECK(std::pair(a->allocations.load(), b->allocations.load()) == std::pair(2L, 0L));
  own = taken = nullptr;
  CHECK(context.acquire(1000, b).get() == first);
  CHECK(context.acquire(1000, a).get() != first);
  CHECK(std::pair(a->peak_bytes.load(), b->peak_bytes.load()) == std::pair(1000L, 1000L));

  context.acquire(1001, context.arrays());
  CHECK(context.arrays()->bytes == 0);
}

TEST_CASE("all accounts share the device's memory, and idle buffers make way") {
  Context context(host::make_processor());
  // Nothing touches these buffers, so the system gives them no pages.
  const std::size_t most = context.processor().capacity().total / 10 * 6;
  const auto account = std::make_shared<Context::Account>();
  auto held = context.acquire(most, account);
  CHECK_THROWS_WITH(context.acquire(most + 1, context.arrays()), says("out of memory"));
  held = nullptr;
  CHECK(context.acquire(most + 1, context.arrays()));
  CHECK(account->bytes == 0);
}

TEST_CASE("a discretization frees its memory when it ends, but for the fields that outlive it") {
  for (const DiscretizationOptions& options : backends()) {
    std::optional<Discretization> dg(std::in_place, periodic_box(1, 64), 3, options);
    const std::shared_ptr<Runtime> runtime = dg->impl().runtime;
    std::optional<Field> kept = dg->field(std::vector(256, 7.0));
    noise(*dg, Shape{2});
    CHECK(runtime->account().bytes == 3 * 256 * 8);
    dg.reset();
    CHECK(runtime->account().bytes == 256 * 8);
    CHECK(kept->values() == std::vector(256, 7.0));
    kept.reset();
    CHECK(runtime->account().bytes == 0);
  }
}
