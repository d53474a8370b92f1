#pragma once

#include <opflow/scheduler/processor.hpp>

namespace opflow {

/// A buffer with a twin in the host's memory, through which values go to other ranks and come from them.
/// Its copies hold up no kernel.
class StagingBuffer {
 public:
  virtual ~StagingBuffer() = default;

  /// Whether kernels run on the cores that a wait for messages would keep busy.
  virtual bool shares_cores() const { return true; }
  virtual Buffer& buffer() = 0;
  virtual std::span<std::byte> memory() = 0;
  /// Starts to copy the first bytes to memory(), as they are at this point in the order of work.
  virtual std::unique_ptr<Event> download(std::size_t bytes) = 0;
  /// From any thread, once that is done: copies the bytes from `first` on back, for work asked for
  /// afterwards.
  virtual void upload(std::size_t first) = 0;
};

}  // namespace opflow
