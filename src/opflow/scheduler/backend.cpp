#include <opflow/scheduler/backend.hpp>

#include <opflow/core/base/memory.hpp>

namespace opflow {

double Interval::now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Capacity Backend::capacity() const { return {host_memory(), host_memory()}; }

std::future<Interval> Backend::launch_timed(const Launch& one, std::span<const Binding> bindings) {
  mark()->wait();
  const double start = Interval::now();
  launch({&one, 1}, bindings);
  mark()->wait();
  std::promise<Interval> time;
  time.set_value({start, Interval::now()});
  return time.get_future();
}

}  // namespace opflow
