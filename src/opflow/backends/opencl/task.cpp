#include <opflow/backends/opencl/task.hpp>

#include <bit>

#include <fmt/core.h>

#include <opflow/backends/opencl/printer.hpp>
#include <opflow/backends/opencl/reductions.hpp>
#include <opflow/core/base/diagnostics.hpp>

namespace opflow::opencl {
namespace {

using Role = GeneratedKernel::Parameter::Role;

class KernelTask : public Task {
 public:
  KernelTask(const Residence& residence, const kernel::Kernel& work, const std::vector<int>& replaces)
      : on_(residence),
        work_(work),
        generated_(on_.mapping.generate({work_, replaces, on_.space.element, on_.space.precision})),
        source_(print(generated_.procedure)),
        group_size_(generated_.procedure.group_size),
        groups_(work_.extent == Extent::Uniform ? std::vector<ElementGroup>{{0, 1}} : on_.space.groups) {
    generated_.procedure = {};
    check_limits();
    const int finish_size = on_.driver.traits().is_gpu ? 256 : 16;
    for (int out = 0; out < std::ssize(work_.outputs); ++out)
      if (const auto& [type, values, reduction] = work_.outputs[out]; reduction && !is_flag(*reduction)) {
        const int size =
            std::min<int>(finish_size, std::bit_floor<unsigned>(on_.driver.traits().max_group_size));
        finishers_.emplace(out, Finisher{print(finish_reduction(*reduction, type.dtype, size)), size});
      }
  }

  int kernel_count() const override { return 1 + static_cast<int>(finishers_.size()); }

  std::string source() const override {
    std::string text = source_.text;
    for (const auto& [out, finisher] : finishers_) text += "\n" + finisher.source.text;
    return text;
  }

  int build() override {
    return on_.driver.checked([&] {
      int compiled = 0;
      const auto make_kernel = [&](const Source& source) {
        const Driver::Built built = on_.driver.build(source.text, source.options);
        compiled += built.compiled;
        return cl::Kernel(built.program, kEntryPoint);
      };
      kernel_ = make_kernel(source_);
      for (auto& [out, finisher] : finishers_) {
        const ArrayType& type = work_.outputs[out].type;
        const int count = work_groups({0, groups_.back().end});
        finisher.partials =
            cl::Buffer(on_.driver.context(), CL_MEM_READ_WRITE,
                       static_cast<std::size_t>(count) * type.components * size_of(type.dtype));
        finisher.kernel = make_kernel(finisher.source);
        finisher.kernel.setArg(0, finisher.partials);
        finisher.kernel.setArg(1, count);
        finisher.kernel.setArg(2, type.components);
      }
      set_fixed_arguments();
      warm_up();
      return compiled;
    });
  }

  void launch(const Instruction& instruction, std::span<const Binding> bindings) override {
    for (cl_uint i = 0; i < generated_.parameters.size(); ++i) {
      const auto [role, position] = generated_.parameters[i];
      if (role == Role::Input) set_argument(i, bindings[instruction.reads[position]]);
      if (role == Role::Output) set_argument(i, bindings[instruction.writes[position]]);
    }
    for (std::size_t out = 0; out < instruction.writes.size(); ++out)
      if (const auto& [type, values, reduction] = work_.outputs[out]; reduction && is_flag(*reduction))
        on_.queue.enqueueFillBuffer(memory_of(*bindings[instruction.writes[out]].buffer),
                                    cl_uchar{*reduction == Function::And}, 0, type.components, nullptr,
                                    EventCollector::next());

    for (const ElementGroup& group : groups_) enqueue(group, work_groups(group));

    for (auto& [out, finisher] : finishers_) {
      finisher.kernel.setArg(3, memory_of(*bindings[instruction.writes[out]].buffer));
      const int components = work_.outputs[out].type.components;
      on_.queue.enqueueNDRangeKernel(finisher.kernel, cl::NullRange, components * finisher.group_size,
                                     finisher.group_size, nullptr, EventCollector::next());
    }
  }

 private:
  /// The second launch of a reduction.
  struct Finisher {
    Source source;
    int group_size;
    cl::Kernel kernel;
    cl::Buffer partials;
  };

  void check_limits() const {
    const std::size_t limit = std::min<std::size_t>(
        on_.driver.device().getInfo<CL_DEVICE_MAX_PARAMETER_SIZE>() / sizeof(double), 255);
    if (generated_.parameters.size() > limit)
      throw InputError(
          complaint(on_.driver.name(),
                    fmt::format("an instruction needs {} kernel arguments, and the device's limit is {}",
                                generated_.parameters.size(), limit),
                    "put related inputs in one vector, or split the expression with keep()"));
  }

  int work_groups(const ElementGroup& group) const {
    return divide_up(group.end - group.first, generated_.elements_per_group);
  }

  void set_argument(cl_uint i, const Binding& binding) {
    if (binding.buffer)
      kernel_.setArg(i, memory_of(*binding.buffer));
    else if (on_.space.precision == DType::Float64)
      kernel_.setArg(i, binding.number);
    else
      kernel_.setArg(i, static_cast<float>(binding.number));
  }

  cl::Buffer real_buffer(const std::vector<double>& reals) const {
    if (on_.space.precision == DType::Float64) return on_.constant_buffer(reals);
    return on_.constant_buffer(std::vector<float>(reals.begin(), reals.end()));
  }

  void set_fixed_arguments() {
    for (cl_uint i = 0; i < generated_.parameters.size(); ++i) {
      const auto [role, position] = generated_.parameters[i];
      switch (role) {
        case Role::Constants: kernel_.setArg(i, constants_ = real_buffer(generated_.constants)); break;
        case Role::Indices: kernel_.setArg(i, indices_ = on_.constant_buffer(generated_.indices)); break;
        case Role::Links: kernel_.setArg(i, on_.links); break;
        case Role::Partials: kernel_.setArg(i, finishers_.at(position).partials); break;
        case Role::Input:
        case Role::Output:
          is_number(role, position) ? set_argument(i, {}) : void(kernel_.setArg(i, cl::Buffer()));
          break;
        default: break;
      }
    }
  }

  bool is_number(Role role, int position) const {
    return role == Role::Input &&
           work_.graph.definition(work_.inputs[position]).source == kernel::Source::Number;
  }

  /// Some drivers finish compiling at the first launch. One over no elements keeps that out of the run.
  void warm_up() {
    enqueue({0, 0}, work_groups(groups_.front()));
    on_.queue.finish();
  }

  /// The range of elements is the first two arguments of every kernel.
  void enqueue(const ElementGroup& group, int work_groups) {
    kernel_.setArg(0, group.first);
    kernel_.setArg(1, group.end);
    on_.queue.enqueueNDRangeKernel(kernel_, cl::NullRange,
                                   static_cast<std::size_t>(work_groups) * group_size_, group_size_, nullptr,
                                   EventCollector::next());
  }

  const Residence& on_;
  const kernel::Kernel& work_;
  GeneratedKernel generated_;
  Source source_;
  int group_size_;
  std::vector<ElementGroup> groups_;
  cl::Kernel kernel_;
  cl::Buffer constants_;
  cl::Buffer indices_;
  /// By output.
  std::map<int, Finisher> finishers_;
};

}  // namespace

std::unique_ptr<Task> make_task(const Residence& residence, const kernel::Kernel& kernel,
                                const std::vector<int>& replaces) {
  return std::make_unique<KernelTask>(residence, kernel, replaces);
}

}  // namespace opflow::opencl
