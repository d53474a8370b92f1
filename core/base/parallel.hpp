// Loops on the process's threads. This is the only way to TBB.
#pragma once

#include <cstdint>
#include <functional>

namespace opflow {

/// Calls work(begin, end) on ranges that cover [0, count), several at once, and throws what one of them
/// throws. A range of `grain` or less is not split.
void parallel_ranges(std::int64_t count, std::int64_t grain,
                     const std::function<void(std::int64_t, std::int64_t)>& work);

/// Calls work(i) for each i in [0, count), several at once.
template <class Work>
void parallel_for(std::int64_t count, const Work& work) {
  parallel_ranges(count, 1, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) work(i);
  });
}

/// Holds those loops to so many threads, for good.
void limit_loop_threads(int threads);

}  // namespace opflow
