#include <opflow/backends/opencl/task.hpp>

#include <bit>

#include <opflow/backends/opencl/group_kernel.hpp>
#include <opflow/core/kernel/reductions.hpp>

namespace opflow::opencl {
namespace {

class KernelTask : public Task {
 public:
  KernelTask(const Residence& residence, const kernel::Kernel& work, const std::vector<int>& replaces)
      : on_(residence), work_(work) {
    for (const GroupedKernel& variant : split_by_group(work, on_.space))
      variants_.emplace_back(on_, variant, replaces);
    const int finish_size = on_.driver.traits().is_gpu ? 256 : 16;
    for (int out = 0; out < std::ssize(work_.outputs); ++out)
      if (const auto& [type, values, reduction] = work_.outputs[out]; reduction && !is_flag(*reduction)) {
        const int size =
            std::min<int>(finish_size, std::bit_floor<unsigned>(on_.driver.traits().max_group_size));
        finishers_.emplace(out, Finisher{print(code::finish_reduction(*reduction, type.dtype, size)), size});
      }
  }

  int kernel_count() const override { return static_cast<int>(variants_.size() + finishers_.size()); }

  std::string source() const override {
    std::string text;
    for (const GroupKernel& variant : variants_) text += (text.empty() ? "" : "\n") + variant.source().text;
    for (const auto& [out, finisher] : finishers_) text += "\n" + finisher.source.text;
    return text;
  }

  int build() override {
    return on_.driver.checked([&] {
      int compiled = 0;
      int count = 0;
      for (const GroupKernel& variant : variants_) count += variant.work_groups();
      for (auto& [out, finisher] : finishers_) {
        const ArrayType& type = work_.outputs[out].type;
        partials_[out].memory =
            cl::Buffer(on_.driver.context(), CL_MEM_READ_WRITE,
                       static_cast<std::size_t>(std::max(count, 1)) * type.components * size_of(type.dtype));
        const Driver::Built built = on_.driver.build(finisher.source.text, finisher.source.options);
        compiled += built.compiled;
        finisher.kernel = cl::Kernel(built.program, kEntryPoint);
        finisher.kernel.setArg(0, partials_[out].memory);
        finisher.kernel.setArg(1, count);
        finisher.kernel.setArg(2, type.components);
      }
      for (int row = 0; GroupKernel & variant : variants_) {
        compiled += variant.build(partials_, row);
        row += variant.work_groups();
      }
      return compiled;
    });
  }

  void launch(const Instruction& instruction, std::span<const Binding> bindings, Half half) override {
    for (std::size_t out = 0; half != Half::Late && out < instruction.writes.size(); ++out)
      if (const auto& [type, values, reduction] = work_.outputs[out]; reduction && is_flag(*reduction))
        on_.processor.queue()->enqueueFillBuffer(memory_of(*bindings[instruction.writes[out]].buffer),
                                                 cl_uchar{*reduction == Function::And}, 0, type.components,
                                                 nullptr, EventCollector::next());

    for (GroupKernel& variant : variants_) variant.launch(instruction, bindings, half);
    if (half == Half::Early) return;

    for (auto& [out, finisher] : finishers_) {
      finisher.kernel.setArg(3, memory_of(*bindings[instruction.writes[out]].buffer));
      const int components = work_.outputs[out].type.components;
      on_.processor.queue()->enqueueNDRangeKernel(finisher.kernel, cl::NullRange,
                                                  components * finisher.group_size, finisher.group_size,
                                                  nullptr, EventCollector::next());
    }
  }

 private:
  /// The second launch of a reduction.
  struct Finisher {
    Source source;
    int group_size;
    cl::Kernel kernel;
  };

  const Residence& on_;
  const kernel::Kernel& work_;
  std::vector<GroupKernel> variants_;
  // By output.
  std::map<int, Finisher> finishers_;
  std::map<int, DeviceBuffer> partials_;
};

}  // namespace

std::unique_ptr<Task> make_task(const Residence& residence, const kernel::Kernel& kernel,
                                const std::vector<int>& replaces) {
  return std::make_unique<KernelTask>(residence, kernel, replaces);
}

}  // namespace opflow::opencl
