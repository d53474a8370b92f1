#pragma once

#include <mutex>

#include <opflow/backends/opencl/command_queue.hpp>
#include <opflow/backends/opencl/pinned_memory.hpp>
#include <opflow/core/base/memo.hpp>

namespace opflow::opencl {

/// Copies buffers to the host without making the caller wait. Small ones go to pinned memory, since a
/// driver may block on any other, and would then leave the device idle after each step's monitors.
class ReadBack {
 public:
  class Copy {
   public:
    explicit Copy(std::shared_ptr<std::byte> memory) : memory_(std::move(memory)) {}
    Copy(const Copy&) = delete;
    Copy& operator=(const Copy&) = delete;
    /// The memory has to outlive the device's writing.
    ~Copy();

    const void* wait() const;

   private:
    friend class ReadBack;
    std::shared_ptr<std::byte> memory_;
    cl::Event arrival_;
  };

  explicit ReadBack(const CommandQueue& processor);

  std::unique_ptr<Copy> start(const cl::Buffer& buffer, std::size_t bytes);
  /// Copies a buffer that is complete, on a queue of its own, and waits. It goes through pinned memory piece
  /// by piece, since a copy to any other keeps the driver from launching kernels.
  void copy_aside(const cl::Buffer& buffer, std::span<std::byte> to);

 private:
  struct PinnedSlots;

  const std::shared_ptr<PinnedSlots>& slots_for(std::size_t bytes);

  const CommandQueue& processor_;
  /// By the size of their slots. All but the smallest are made at their first use.
  Memo<std::size_t, std::shared_ptr<PinnedSlots>> pinned_;
  std::mutex copying_aside_;
  std::shared_ptr<PinnedMemory> staging_;
};

}  // namespace opflow::opencl
