#pragma once

#include <opflow/scheduler/processor.hpp>

namespace opflow {

/// Copies scattered entries of an array into a staging buffer, or out of one, in the order of work. The moves
/// are a table on the device, so one kernel serves all arrays with entries of one size.
struct Packer {
  /// Takes the moves to the device, at the first call. Returns whether the kernel was in no cache.
  bool load(Processor& processor, DType dtype);
  void launch(const Buffer& from, Buffer& to) const;

  /// Each entry's index in the source, and in the target.
  std::vector<std::array<std::int64_t, 2>> moves;

 private:
  std::int64_t count_ = 0;
  Loaded::Groups groups_{};
  std::unique_ptr<Buffer> table_;
  std::unique_ptr<Loaded> kernel_;
};

}  // namespace opflow
