#include <opflow/backends/opencl/group_kernel.hpp>

#include <utility>

namespace opflow::opencl {
namespace {

using Role = GeneratedKernel::Parameter::Role;

}  // namespace

GroupKernel::GroupKernel(const Residence& residence, const GroupedKernel& work,
                         const std::vector<int>& replaces)
    : on_(residence),
      groups_(work.groups),
      generated_(on_.mapping.generate({work.kernel, replaces, on_.space.element, on_.space.precision})),
      arguments_(generated_.parameters.size()) {
  for (const Term& parameter : generated_.procedure.parameters) dtypes_.push_back(parameter->type.dtype);
  kernel_ = std::make_unique<DeviceKernel>(on_.processor, std::exchange(generated_.procedure, {}));
}

int GroupKernel::work_groups() const {
  int count = 0;
  for (const ElementGroup& group : groups_) count += work_groups(group);
  return count;
}

bool GroupKernel::build(const std::map<int, std::unique_ptr<Buffer>>& partials, int first_row) {
  kernel_->build();
  first_row_ = first_row;
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    const auto [role, position] = generated_.parameters[i];
    if (role == Role::Constants)
      tables_.push_back(uploaded(on_.processor, generated_.constants, on_.space.precision));
    if (role == Role::Indices) tables_.push_back(uploaded(on_.processor, generated_.indices));
    if (role == Role::Constants || role == Role::Indices) arguments_[i] = {tables_.back().get()};
    if (role == Role::Links) arguments_[i] = {on_.links.get()};
    if (role == Role::Partials) arguments_[i] = {partials.at(position).get()};
  }
  // Some drivers finish compiling at the first launch. One over no elements keeps that out of the run.
  enqueue({0, 0}, work_groups(groups_.front()), 0);
  on_.processor.mark()->wait();
  return kernel_->was_compiled();
}

void GroupKernel::launch(const Instruction& instruction, std::span<const Binding> bindings, Half half) {
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    const auto [role, position] = generated_.parameters[i];
    if (role != Role::Input && role != Role::Output) continue;
    const auto& [buffer, number] =
        bindings[(role == Role::Input ? instruction.reads : instruction.writes)[position]];
    arguments_[i] = {buffer, kernel::to_word(number, dtypes_[i])};
  }
  for (int row = first_row_; const ElementGroup& group : groups_) {
    if (group.is_in(half)) enqueue(group, work_groups(group), row);
    row += work_groups(group);
  }
}

void GroupKernel::enqueue(const ElementGroup& group, int work_groups, int row) {
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    const Role role = generated_.parameters[i].role;
    if (role == Role::FirstElement) arguments_[i].number.integer = group.first;
    if (role == Role::EndElement) arguments_[i].number.integer = group.end;
    if (role == Role::FirstPartial) arguments_[i].number.integer = row;
  }
  kernel_->launch({work_groups, 1, 1}, arguments_);
}

}  // namespace opflow::opencl
