#include <opflow/backends/opencl/group_kernel.hpp>

namespace opflow::opencl {
namespace {

using Role = GeneratedKernel::Parameter::Role;

cl::Buffer real_buffer(const Residence& on, const std::vector<double>& reals) {
  if (on.space.precision == DType::Float64) return on.constant_buffer(reals);
  return on.constant_buffer(std::vector<float>(reals.begin(), reals.end()));
}

}  // namespace

GroupKernel::GroupKernel(const Residence& residence, const GroupedKernel& work,
                         const std::vector<int>& replaces)
    : on_(residence),
      groups_(work.groups),
      generated_(on_.mapping.generate({work.kernel, replaces, on_.space.element, on_.space.precision})),
      source_(print(generated_.procedure)),
      group_size_(generated_.procedure.group_size()) {
  generated_.procedure = {};
  check_arguments(on_.driver, generated_.parameters.size());
  for (const Id input : work.kernel.inputs)
    is_number_.push_back(work.kernel.graph.definition(input).source == kernel::Source::Number);
}

int GroupKernel::work_groups() const {
  int count = 0;
  for (const ElementGroup& group : groups_) count += work_groups(group);
  return count;
}

void GroupKernel::set_up(cl::Kernel kernel, const std::map<int, cl::Buffer>& partials, int first_row) {
  kernel_ = std::move(kernel);
  first_row_ = first_row;
  for (cl_uint i = 0; i < generated_.parameters.size(); ++i) {
    const auto [role, position] = generated_.parameters[i];
    switch (role) {
      case Role::Constants: kernel_.setArg(i, constants_ = real_buffer(on_, generated_.constants)); break;
      case Role::Indices: kernel_.setArg(i, indices_ = on_.constant_buffer(generated_.indices)); break;
      case Role::Links: kernel_.setArg(i, on_.links); break;
      case Role::Partials: kernel_.setArg(i, partials.at(position)); break;
      case Role::Input:
        if (is_number_[position]) {
          set_argument(i, {});
          break;
        }
        [[fallthrough]];
      case Role::Output: kernel_.setArg(i, cl::Buffer()); break;
      default: break;
    }
  }
  // Some drivers finish compiling at the first launch. One over no elements keeps that out of the run.
  enqueue({0, 0}, work_groups(groups_.front()), 0);
  on_.queue.finish();
}

void GroupKernel::launch(const Instruction& instruction, std::span<const Binding> bindings, Half half) {
  for (cl_uint i = 0; i < generated_.parameters.size(); ++i) {
    const auto [role, position] = generated_.parameters[i];
    if (role == Role::Input) set_argument(i, bindings[instruction.reads[position]]);
    if (role == Role::Output) set_argument(i, bindings[instruction.writes[position]]);
  }
  for (int row = first_row_; const ElementGroup& group : groups_) {
    if (group.is_in(half)) enqueue(group, work_groups(group), row);
    row += work_groups(group);
  }
}

void GroupKernel::set_argument(cl_uint i, const Binding& binding) {
  if (binding.buffer)
    kernel_.setArg(i, memory_of(*binding.buffer));
  else if (on_.space.precision == DType::Float64)
    kernel_.setArg(i, binding.number);
  else
    kernel_.setArg(i, static_cast<float>(binding.number));
}

void GroupKernel::enqueue(const ElementGroup& group, int work_groups, int row) {
  for (cl_uint i = 0; i < generated_.parameters.size(); ++i) {
    const Role role = generated_.parameters[i].role;
    if (role == Role::FirstElement) kernel_.setArg(i, group.first);
    if (role == Role::EndElement) kernel_.setArg(i, group.end);
    if (role == Role::FirstPartial) kernel_.setArg(i, row);
  }
  on_.queue.enqueueNDRangeKernel(kernel_, cl::NullRange, static_cast<std::size_t>(work_groups) * group_size_,
                                 group_size_, nullptr, EventCollector::next());
}

}  // namespace opflow::opencl
