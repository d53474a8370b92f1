#pragma once

#include <opflow/backends/opencl/driver.hpp>

namespace opflow::opencl {

struct DeviceBuffer : Buffer {
  explicit DeviceBuffer(cl::Buffer memory) : memory(std::move(memory)) {}
  cl::Buffer memory;
};

inline const cl::Buffer& memory_of(const Buffer& buffer) {
  return static_cast<const DeviceBuffer&>(buffer).memory;
}

/// While it lives, collects an event for each command that tasks enqueue on its thread.
class EventCollector {
 public:
  EventCollector() { current_ = this; }
  EventCollector(const EventCollector&) = delete;
  EventCollector& operator=(const EventCollector&) = delete;
  ~EventCollector() { current_ = nullptr; }

  /// Where a command's event goes; null if none is wanted.
  static cl::Event* next() { return current_ ? &current_->events.emplace_back() : nullptr; }

  std::vector<cl::Event> events;

 private:
  static inline thread_local EventCollector* current_ = nullptr;
};

/// One mesh on one device: what the backend and its tasks share.
struct Residence {
  Driver& driver;
  Space space;
  Mapping mapping;
  /// In order.
  cl::CommandQueue queue;
  cl::Buffer links;

  template <class T>
  cl::Buffer constant_buffer(std::vector<T> values) const {
    return {driver.context(), CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, values.size() * sizeof(T),
            values.data()};
  }
};

/// Generates the kernel's source. It is built, with its constants, by Task::build().
std::unique_ptr<Task> make_task(const Residence& residence, const kernel::Kernel& kernel,
                                const std::vector<int>& replaces);

}  // namespace opflow::opencl
