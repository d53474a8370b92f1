#pragma once

#include <opflow/backends/opencl/command_queue.hpp>
#include <opflow/backends/opencl/fitting.hpp>
#include <opflow/backends/opencl/printer.hpp>

namespace opflow::opencl {

/// A procedure on one queue, with any number of parameters and private arrays of any size.
class DeviceKernel final : public Loaded {
 public:
  /// Throws an InputError if it cannot be fitted to the device.
  DeviceKernel(const CommandQueue& processor, code::Procedure procedure);
  DeviceKernel(const DeviceKernel&) = delete;
  DeviceKernel& operator=(const DeviceKernel&) = delete;
  ~DeviceKernel() override;

  const Source& source() const { return source_; }
  /// Must precede the members below.
  void build();

  int largest_group() const override { return largest_group_; }
  bool was_compiled() const override { return was_compiled_; }
  void launch(const Groups& groups, std::span<const Argument> arguments) override;

 private:
  /// A buffer's position in the bundle.
  struct Bundled {
    cl::Buffer buffer;
    std::size_t offset;
    std::size_t bytes;
    bool is_written = false;
  };

  void fit_private_arrays(code::Procedure& procedure);
  kernel::Word stored(std::size_t parameter, kernel::Word number) const;
  cl::Image1DBuffer image_of(const cl::Buffer& buffer) const;
  void keep_until_done(std::vector<cl::Image1DBuffer> images);
  void launch_packed(const Groups& groups, std::span<const Argument> arguments);
  void launch_groups(const Groups& groups);
  void enqueue(const Groups& groups);

  Driver& driver_;
  const CommandQueue& processor_;
  LaunchState& shared_;
  code::GroupShape shape_;
  std::vector<code::Type> types_;
  ArgumentPacking packing_;
  /// If its private arrays are in a buffer: their bytes for a group, and the groups of a wave. Else 0.
  std::int64_t group_bytes_ = 0;
  std::int64_t wave_ = 0;
  cl_uint first_wave_parameter_ = 0;
  Source source_;

  cl::Kernel kernel_;
  bool was_compiled_ = false;
  bool has_run_ = false;
  int largest_group_ = 0;
  std::vector<std::pair<cl::Event, std::vector<cl::Image1DBuffer>>> in_use_;
};

}  // namespace opflow::opencl
