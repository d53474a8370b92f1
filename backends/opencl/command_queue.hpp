#pragma once

#include <opflow/backends/opencl/driver.hpp>

namespace opflow::opencl {

struct DeviceBuffer : Buffer {
  DeviceBuffer() = default;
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

/// An in-order queue of a device.
class CommandQueue final : public Processor {
 public:
  explicit CommandQueue(Driver& driver);
  CommandQueue(const CommandQueue&) = delete;
  CommandQueue& operator=(const CommandQueue&) = delete;
  ~CommandQueue() override { clFinish(queue_()); }

  Driver& driver() const { return driver_; }
  const cl::CommandQueue& queue() const { return queue_; }
  const std::shared_ptr<LaunchState>& launch_state() const { return launch_state_; }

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
  std::shared_ptr<LaunchState> launch_state_ = std::make_shared<LaunchState>();
};

}  // namespace opflow::opencl
