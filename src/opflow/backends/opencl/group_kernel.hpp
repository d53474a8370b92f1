#pragma once

#include <opflow/backends/opencl/printer.hpp>
#include <opflow/backends/opencl/task.hpp>

namespace opflow::opencl {

/// One generated kernel with its constants, and the groups of elements that it runs on.
class GroupKernel {
 public:
  /// Throws an InputError if the device cannot take its arguments.
  GroupKernel(const Residence& residence, const GroupedKernel& work, const std::vector<int>& replaces);

  const Source& source() const { return source_; }
  /// Of all its launches together. Each has a row of the reductions' partial results.
  int work_groups() const;

  /// `kernel` is made from source(). `partials` are by output, and this one's rows start at `first_row`.
  void set_up(cl::Kernel kernel, const std::map<int, cl::Buffer>& partials, int first_row);
  void launch(const Instruction& instruction, std::span<const Binding> bindings, Half half);

 private:
  int work_groups(const ElementGroup& group) const {
    return divide_up(group.end - group.first, generated_.elements_per_group);
  }
  void set_argument(cl_uint i, const Binding& binding);
  void enqueue(const ElementGroup& group, int work_groups, int row);

  const Residence& on_;
  std::vector<ElementGroup> groups_;
  /// By input.
  std::vector<bool> is_number_;
  GeneratedKernel generated_;
  Source source_;
  int group_size_;
  int first_row_ = 0;
  cl::Kernel kernel_;
  cl::Buffer constants_;
  cl::Buffer indices_;
};

}  // namespace opflow::opencl
