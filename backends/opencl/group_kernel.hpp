#pragma once

#include <opflow/backends/opencl/finisher.hpp>
#include <opflow/backends/opencl/residence.hpp>

namespace opflow::opencl {

/// The generated kernel for one group of elements, with its arguments and the ranges that it runs on.
class GroupKernel {
 public:
  struct Launch {
    ElementRange range;
    int work_groups;
    /// Each work-group has a row of the reductions' partial results.
    int first_row;
  };

  /// Takes its rows from `rows` on, and counts them.
  GroupKernel(const Residence& residence, const GroupedKernel& work, const std::vector<int>& replaces,
              int& rows);

  const std::vector<Launch>& launches() const { return launches_; }
  const code::Procedure& procedure() const { return generated_.procedure; }
  code::Procedure take_procedure() { return std::exchange(generated_.procedure, {}); }
  bool joins_others() const {
    return generated_.joins_others && launches_.size() == 1 && !launches_[0].range.rim;
  }

  // These set the arguments: those that never change, those of a run, and those of one of its launches.
  void upload(const Finisher::Partials& partials);
  void bind(const Instruction& instruction, std::span<const Binding> bindings);
  const std::vector<Loaded::Argument>& arguments_for(const Launch& launch);

 private:
  int plan_groups(const kernel::Kernel& work, const ElementRange& range);

  const Residence& on_;
  int block_;
  std::vector<Launch> launches_;
  /// By row.
  std::vector<std::int32_t> needed_groups_;

  GeneratedKernel generated_;
  std::vector<ArrayType> input_types_;
  // By parameter.
  std::vector<DType> dtypes_;
  std::vector<Loaded::Argument> arguments_;
  std::vector<std::unique_ptr<Buffer>> tables_;
};

}  // namespace opflow::opencl
