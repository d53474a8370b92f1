#include <malloc.h>

#include <opflow/io/log/run_log.hpp>

#include "support/catch.hpp"
#include "support/equations.hpp"
#include "support/files.hpp"
#include "support/solving.hpp"

using namespace opflow;

namespace {

/// A sanitizer has an allocator of its own, and finds leaks by itself.
bool has_heap_figures() {
  if (mallinfo2().uordblks > 0) return true;
  std::puts("skipped: this allocator keeps no figures");
  return false;
}

/// Over the last four fifths of a run.
double heap_growth(const DiscretizationOptions& options, std::int64_t steps, const Observer& other = {}) {
  State state(Discretization(box_mesh({.cells = {2}}), 1, options), {{"u", x()}});
  std::vector<double> heap;
  const Observer gauge{.on_step =
                           [&](const StepRecord& record) {
                             if (record.step % (steps / 5) != 0) return;
                             const struct mallinfo2 usage = mallinfo2();
                             heap.push_back(static_cast<double>(usage.uordblks + usage.hblkhd));
                           },
                       .monitors = {{"total", integral(input("u"))}}};
  Stepper(adams_bashforth(2), {{"u", cos(t()) + 0 * input("u")}}, 1e-3)
      .advance(state, Steps{steps}, {gauge, other});
  return heap.at(5) - heap.at(1);
}

}  // namespace

// The least that a step could leak is 32 bytes.

TEST_CASE("memory stays flat in a long run", "[endurance]") {
  if (!has_heap_figures()) return;
  CHECK(heap_growth(test::on_host(), 20'000) < 1e5);
}

TEST_CASE("memory stays flat over a million logged steps", "[.][million]") {
  if (!has_heap_figures()) return;
  const DiscretizationOptions options = GENERATE(from_range(test::backends()));
  const test::ScratchFolder folder;
  // SQLite's page cache fills to 2 MB.
  CHECK(heap_growth(options, 1'000'000, run_log(folder.path() / "log.sqlite")) < 3e6);
}
