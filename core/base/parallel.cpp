#include <opflow/core/base/parallel.hpp>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>

#ifdef OPFLOW_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace opflow {
namespace {

/// The thread sanitizer cannot see TBB order its tasks. So this file is built without it, and tells it of the
/// only order that a loop promises: its start comes before each range, and each range before its end.
struct Handover {
#ifdef OPFLOW_THREAD_SANITIZER
  void give() { __tsan_release(this); }
  void take() { __tsan_acquire(this); }
#else
  void give() {}
  void take() {}
#endif
};

template <class Action>
struct Finally {
  ~Finally() { action(); }
  Action action;
};
template <class Action>
Finally(Action) -> Finally<Action>;

}  // namespace

void parallel_ranges(std::int64_t count, std::int64_t grain,
                     const std::function<void(std::int64_t, std::int64_t)>& work) {
  if (count <= 0) return;
  if (count <= grain) return work(0, count);
  using Range = tbb::blocked_range<std::int64_t>;
  Handover start, end;
  const Finally ended{[&] { end.take(); }};
  start.give();
  tbb::parallel_for(Range(0, count, grain), [&](const Range& range) {
    const Finally done{[&] { end.give(); }};
    start.take();
    work(range.begin(), range.end());
  });
}

void limit_loop_threads(int threads) {
  [[maybe_unused]] static const auto* const limit =
      new tbb::global_control(tbb::global_control::max_allowed_parallelism, threads);
}

}  // namespace opflow
