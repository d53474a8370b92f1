#include <bit>
#include <utility>

#include <opflow/backends/opencl/device_kernel.hpp>
#include <opflow/backends/opencl/residence.hpp>
#include <opflow/core/kernel/reductions.hpp>

namespace opflow::opencl {
namespace {

using Role = GeneratedKernel::Parameter::Role;

bool is_large(const kernel::Kernel& kernel, const Space& space) {
  constexpr std::size_t kCachedBytes = 8 << 20;
  return std::ranges::any_of(kernel.outputs, [&](const kernel::Kernel::Output& output) {
    return space.size(output.type) * size_of(output.type.dtype) > kCachedBytes;
  });
}

/// For Role::Pages.
std::vector<std::int32_t> page_starts(const Residence& on, const ArrayType& type, int block) {
  const auto size_of_slots = [&](std::int64_t slots, int b) {
    return slots / on.mapping.layout.lanes * ArrayLayout(on.mapping.layout, type, *on.elements[b]).stride();
  };
  std::int64_t segment = 0;
  for (int b = 0; b < block; ++b)
    segment += size_of_slots(round_up(on.space.slots(type, b), kElementMultiple), b);
  const std::vector<std::int64_t> pages = on.space.pages(type, block);
  std::vector<std::int32_t> starts;
  for (int slot = 0; slot < round_up(on.space.blocks[block].elements, kElementMultiple);
       slot += kPageElements)
    starts.push_back(static_cast<std::int32_t>(segment + size_of_slots(sparse_slot(pages, slot), block)));
  return starts;
}

/// One generated kernel with its constants, and the ranges of elements that it runs on.
class GroupKernel {
 public:
  GroupKernel(const Residence& residence, const GroupedKernel& work, const std::vector<int>& replaces)
      : on_(residence),
        block_(work.block),

        generated_(on_.mapping.generate({work.kernel, replaces, *on_.elements[block_], on_.space.precision,
                                         on_.elements, block_, is_large(work.kernel, on_.space)})),
        arguments_(generated_.parameters.size()) {
    for (const Term& parameter : generated_.procedure.parameters) dtypes_.push_back(parameter->type.dtype);
    for (const Id input : work.kernel.inputs)
      input_types_.push_back(work.kernel.graph.definition(input).type);
    kernel_ = std::make_unique<DeviceKernel>(on_.processor, std::exchange(generated_.procedure, {}));
    for (const ElementRange& range : work.ranges)
      launches_.push_back({range, plan_groups(work.kernel, range)});
  }

  const Source& source() const { return kernel_->source(); }

  /// Of all its launches together. Each has a row of the reductions' partial results.
  int work_groups() const {
    int count = 0;
    for (const auto& [range, groups] : launches_) count += groups;
    return count;
  }

  /// `partials` are by output, and this one's rows start at `first_row`. Tells whether it was in no cache.
  bool build(const std::map<int, std::unique_ptr<Buffer>>& partials, int first_row) {
    kernel_->build();
    first_row_ = first_row;
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const auto [role, position] = generated_.parameters[i];
      if (role == Role::Constants)
        tables_.push_back(uploaded(on_.processor, generated_.constants, on_.space.precision));
      if (role == Role::Indices) tables_.push_back(uploaded(on_.processor, generated_.indices));
      if (role == Role::Groups) {
        needed_groups_.insert(needed_groups_.begin(), first_row, 0);
        tables_.push_back(uploaded(on_.processor, needed_groups_));
      }
      if (role == Role::Pages)
        tables_.push_back(uploaded(on_.processor, page_starts(on_, input_types_[position], block_)));
      if (role == Role::Constants || role == Role::Indices || role == Role::Groups || role == Role::Pages)
        arguments_[i] = {tables_.back().get()};
      if (role == Role::Links) arguments_[i] = {on_.links[block_].get()};
      if (role == Role::Partials) arguments_[i] = {partials.at(position).get()};
      if (role == Role::Slots || role == Role::CurvedSlots) {
        const ArrayType type{.extent = Extent::Element,
                             .groups = kernel::group_of(position, role == Role::CurvedSlots)};
        arguments_[i] = integer_argument(round_up(on_.space.slots(type, position), kElementMultiple));
      }
    }
    // Some drivers finish compiling at the first launch. One over no elements keeps that out of the run.
    enqueue({0, 0}, std::max(launches_.front().second, 1), 0);
    return kernel_->was_compiled();
  }

  void launch(const Instruction& instruction, std::span<const Binding> bindings, Half half) {
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const auto [role, position] = generated_.parameters[i];
      if (role != Role::Input && role != Role::Output) continue;
      const auto& [buffer, number] =
          bindings[(role == Role::Input ? instruction.reads : instruction.writes)[position]];
      arguments_[i] = {buffer, kernel::to_word(number, dtypes_[i])};
    }
    for (int row = first_row_; const auto& [range, groups] : launches_) {
      if (range.is_in(half)) enqueue(range, groups, row);
      row += groups;
    }
  }

 private:
  /// Returns how many work-groups the range takes, and lists them if those are not all.
  int plan_groups(const kernel::Kernel& work, const ElementRange& range) {
    const int each = generated_.elements_per_group, all = divide_up(range.end - range.first, each);
    if (!work.only_at) return all;
    const std::int64_t first = on_.space.blocks[block_].first + range.first,
                       end = first + range.end - range.first;
    const auto before = std::ssize(needed_groups_);
    for (std::int64_t group = 0; group < all; ++group)
      if (work.is_needed(first + group * each, std::min(first + (group + 1) * each, end)))
        needed_groups_.push_back(static_cast<std::int32_t>(group));
    return static_cast<int>(std::ssize(needed_groups_) - before);
  }

  void enqueue(const ElementRange& range, int work_groups, int row) {
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const Role role = generated_.parameters[i].role;
      if (role == Role::FirstElement) arguments_[i].number.integer = range.first;
      if (role == Role::EndElement) arguments_[i].number.integer = range.end;
      if (role == Role::FirstRow) arguments_[i].number.integer = row;
    }
    kernel_->launch({work_groups, 1, 1}, arguments_);
  }

  const Residence& on_;
  int block_;
  /// With their numbers of work-groups.
  std::vector<std::pair<ElementRange, int>> launches_;
  std::vector<std::int32_t> needed_groups_;

  GeneratedKernel generated_;
  std::vector<ArrayType> input_types_;
  // By parameter.
  std::vector<DType> dtypes_;
  std::vector<Loaded::Argument> arguments_;
  std::unique_ptr<DeviceKernel> kernel_;
  int first_row_ = 0;
  std::vector<std::unique_ptr<Buffer>> tables_;
};

class KernelTask : public Task {
 public:
  KernelTask(const Residence& residence, const kernel::Kernel& work, const std::vector<int>& replaces)
      : on_(residence), work_(work) {
    for (const GroupedKernel& variant : split_by_group(work, on_.space))
      rows_ += variants_.emplace_back(on_, variant, replaces).work_groups();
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
