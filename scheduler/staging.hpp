// How values leave a device for other ranks, and come back.
#pragma once

#include <opflow/scheduler/processor.hpp>

namespace opflow {

/// Copies scattered entries of an array into a staging buffer, or out of one, in the order of work.
class Packer {
 public:
  /// An entry's index in the source, and in the target.
  using Move = std::pair<std::int64_t, std::int64_t>;

  virtual ~Packer() = default;
  /// Whether it has a kernel that was in no cache.
  virtual bool was_compiled() const { return false; }
  virtual void launch(const Buffer& from, Buffer& to) const = 0;
};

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
