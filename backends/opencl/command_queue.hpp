#pragma once

#include <shared_mutex>

#include <opflow/backends/opencl/driver.hpp>

namespace opflow::opencl {

struct DeviceBuffer : Buffer {
  explicit DeviceBuffer(cl::Buffer memory) : memory(std::move(memory)) {}
  cl::Buffer memory;
};

inline const cl::Buffer& memory_of(const Buffer& buffer) {
  return static_cast<const DeviceBuffer&>(buffer).memory;
}

class DeviceEvent : public Event {
 public:
  DeviceEvent(const Driver& driver, cl::Event event) : driver_(driver), event_(std::move(event)) {}

  bool done() const override { return event_.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() <= CL_COMPLETE; }
  void wait() const override {
    driver_.checked([&] { event_.wait(); });
  }

 private:
  const Driver& driver_;
  cl::Event event_;
};

/// While it lives, collects an event for each command that is enqueued on its thread.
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

/// What the kernels on one queue share. They run one after another, so each may use all of the buffers.
struct LaunchState {
  /// Held over all the commands of a launch.
  std::mutex mutex;
  cl::Buffer bundle;
  cl::Buffer private_arrays;
};

/// The one in-order queue of a device, which lasts as long as the process.
class CommandQueue final : public Processor {
 public:
  /// The driver's queue, for one command. It is not replaced meanwhile.
  struct Lease {
    std::shared_lock<std::shared_mutex> lock;
    const cl::CommandQueue& queue;

    const cl::CommandQueue* operator->() const { return &queue; }
  };

  explicit CommandQueue(Driver& driver) : driver_(driver), queue_(driver.context(), driver.device()) {}

  Driver& driver() const { return driver_; }
  Lease queue() const { return {std::shared_lock(replacing_), queue_}; }
  LaunchState& launch_state() const { return launch_state_; }
  /// From now on, events have times. That may slow launches, and only a new queue of the driver's can do it.
  void keep_times();
  /// Waits for all work, and frees the buffers of the LaunchState, which grow again as they are needed.
  void rest() noexcept;

  const DeviceTraits& traits() const override { return driver_.traits(); }
  Capacity capacity() const override { return driver_.capacity(); }
  std::unique_ptr<Buffer> allocate(std::size_t bytes) override;
  void write(Buffer& buffer, std::size_t offset, std::span<const std::byte> bytes) override;
  void read(const Buffer& buffer, std::size_t offset, std::span<std::byte> bytes) override;
  std::string source(const code::Procedure& procedure) const override;
  std::unique_ptr<Loaded> load(const code::Procedure& procedure) override;
  std::unique_ptr<Event> mark() override;

 private:
  Driver& driver_;
  cl::CommandQueue queue_;
  mutable std::shared_mutex replacing_;
  std::once_flag keeps_times_;
  mutable LaunchState launch_state_;
};

}  // namespace opflow::opencl
