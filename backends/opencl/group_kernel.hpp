#pragma once

#include <opflow/backends/opencl/device_kernel.hpp>
#include <opflow/backends/opencl/task.hpp>

namespace opflow::opencl {

/// One generated kernel with its constants, and the groups of elements that it runs on.
class GroupKernel {
 public:
  GroupKernel(const Residence& residence, const GroupedKernel& work, const std::vector<int>& replaces);

  const Source& source() const { return kernel_->source(); }
  /// Of all its launches together. Each has a row of the reductions' partial results.
  int work_groups() const;

  /// `partials` are by output, and this one's rows start at `first_row`. Tells whether it was in no cache.
  bool build(const std::map<int, std::unique_ptr<Buffer>>& partials, int first_row);
  void launch(const Instruction& instruction, std::span<const Binding> bindings, Half half);

 private:
  int work_groups(const ElementGroup& group) const {
    return divide_up(group.end - group.first, generated_.elements_per_group);
  }
  void enqueue(const ElementGroup& group, int work_groups, int row);

  const Residence& on_;
  std::vector<ElementGroup> groups_;
  GeneratedKernel generated_;
  // By parameter.
  std::vector<DType> dtypes_;
  std::vector<Loaded::Argument> arguments_;
  std::unique_ptr<DeviceKernel> kernel_;
  int first_row_ = 0;
  std::vector<std::unique_ptr<Buffer>> tables_;
};

}  // namespace opflow::opencl
