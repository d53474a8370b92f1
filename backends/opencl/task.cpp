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
    const DeviceTraits& device = on_.processor.traits();
    const int finish_size =
        std::min<int>(device.is_gpu ? 256 : 16, std::bit_floor<unsigned>(device.max_group_size));
    for (int out = 0; out < std::ssize(work_.outputs); ++out)
      if (const auto& [type, values, reduction] = work_.outputs[out]; reduction && !is_flag(*reduction))
        finishers_.try_emplace(out, on_.processor,
                               code::finish_reduction(*reduction, type.dtype, finish_size));
  }

  int kernel_count() const override { return static_cast<int>(variants_.size() + finishers_.size()); }

  std::string source() const override {
    std::string text;
    for (const GroupKernel& variant : variants_) text += (text.empty() ? "" : "\n") + variant.source().text;
    for (const auto& [out, finisher] : finishers_) text += "\n" + finisher.source().text;
    return text;
  }

  int build() override {
    int compiled = 0;
    for (const GroupKernel& variant : variants_) rows_ += variant.work_groups();
    for (auto& [out, finisher] : finishers_) {
      const ArrayType& type = work_.outputs[out].type;
      partials_[out] = on_.processor.allocate(rows_ * type.components * size_of(type.dtype));
      finisher.build();
      compiled += finisher.was_compiled();
    }
    for (int row = 0; GroupKernel & variant : variants_) {
      compiled += variant.build(partials_, row);
      row += variant.work_groups();
    }
    return compiled;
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
      const int components = work_.outputs[out].type.components;
      const std::array<Loaded::Argument, 4> arguments{{{partials_.at(out).get()},
                                                       integer_argument(rows_),
                                                       integer_argument(components),
                                                       {bindings[instruction.writes[out]].buffer}}};
      finisher.launch({components, 1, 1}, arguments);
    }
  }

 private:
  const Residence& on_;
  const kernel::Kernel& work_;
  std::vector<GroupKernel> variants_;
  // By output: the second launch of a reduction, and the results of the first, which have a row for each
  // group.
  std::map<int, DeviceKernel> finishers_;
  std::map<int, std::unique_ptr<Buffer>> partials_;
  std::int64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<Task> make_task(const Residence& residence, const kernel::Kernel& kernel,
                                const std::vector<int>& replaces) {
  return std::make_unique<KernelTask>(residence, kernel, replaces);
}

}  // namespace opflow::opencl
