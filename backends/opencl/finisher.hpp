#pragma once

#include <opflow/backends/opencl/device_kernel.hpp>
#include <opflow/scheduler/backend.hpp>

namespace opflow::opencl {

/// The second launch of some of a kernel's reductions, which combines the results of its work-groups.
class Finisher {
 public:
  /// By output, with a row for each work-group.
  using Partials = std::map<int, std::unique_ptr<Buffer>>;

  /// `outputs` are positions among those of `work`, which must outlive this.
  Finisher(const CommandQueue& processor, const kernel::Kernel& work, std::vector<int> outputs);

  const Source& source() const { return kernel_.source(); }
  /// Adds its outputs to `partials`. Tells whether it was in no cache.
  bool build(Processor& processor, int rows, Partials& partials);
  void launch(const Instruction& instruction, std::span<const Binding> bindings, const Partials& partials);

 private:
  const kernel::Kernel& work_;
  std::vector<int> outputs_;
  DeviceKernel kernel_;
  int rows_ = 0;
};

}  // namespace opflow::opencl
