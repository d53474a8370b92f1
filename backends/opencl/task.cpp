#include <deque>
#include <utility>

#include <opflow/backends/opencl/finisher.hpp>
#include <opflow/backends/opencl/residence.hpp>
#include <opflow/backends/opencl/side_by_side.hpp>

namespace opflow::opencl {
namespace {

using Role = GeneratedKernel::Parameter::Role;

bool is_large(const kernel::Kernel& kernel, const Space& space) {
  constexpr std::size_t kCachedBytes = 8 << 20;
  return std::ranges::any_of(kernel.outputs, [&](const kernel::Kernel::Output& output) {
    return space.size(output.type) * size_of(output.type.dtype) > kCachedBytes;
  });
}

/// By the whole mesh, so that all ranks sum in one order.
bool is_small(const Residence& on) {
  constexpr std::int64_t kElementsForUnit = 64;
  const DeviceTraits& device = on.processor.traits();
  return device.is_gpu && on.space.mesh &&
         on.space.mesh->total_element_count() <= kElementsForUnit * device.compute_units;
}

/// The kernel for one group of elements, with its constants and the ranges that it runs on.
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
              int& rows)
      : on_(residence),
        block_(work.block),
        needed_groups_(work.kernel.only_at ? rows : 0),
        generated_(
            on_.mapping.generate({work.kernel, replaces, *on_.elements[block_], on_.space.precision,
                                  on_.elements, block_, is_large(work.kernel, on_.space), is_small(on_)})),
        arguments_(generated_.parameters.size()) {
    for (const Term& parameter : generated_.procedure.parameters) dtypes_.push_back(parameter->type.dtype);
    for (const ElementRange& range : work.ranges)
      rows += launches_.emplace_back(Launch{range, plan_groups(work.kernel, range), rows}).work_groups;
  }

  const std::vector<Launch>& launches() const { return launches_; }
  const code::Procedure& procedure() const { return generated_.procedure; }
  code::Procedure take_procedure() { return std::exchange(generated_.procedure, {}); }
  bool joins_others() const {
    return generated_.joins_others && launches_.size() == 1 && !launches_[0].range.rim;
  }

  void upload(const Finisher::Partials& partials) {
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const auto [role, position] = generated_.parameters[i];
      if (role == Role::Constants)
        tables_.push_back(uploaded(on_.processor, generated_.constants, on_.space.precision));
      if (role == Role::Indices) tables_.push_back(uploaded(on_.processor, generated_.indices));
      if (role == Role::Groups) tables_.push_back(uploaded(on_.processor, needed_groups_));
      if (role == Role::Constants || role == Role::Indices || role == Role::Groups)
        arguments_[i] = {tables_.back().get()};
      if (role == Role::Links) arguments_[i] = {on_.links[block_].get()};
      if (role == Role::Partials) arguments_[i] = {partials.at(position).get()};
      if (role == Role::Slots || role == Role::CurvedSlots) {
        const ArrayType type{.extent = Extent::Element,
                             .groups = kernel::group_of(position, role == Role::CurvedSlots)};
        arguments_[i] = integer_argument(round_up(on_.space.slots(type, position), kElementMultiple));
      }
    }
  }

  void bind(const Instruction& instruction, std::span<const Binding> bindings) {
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const auto [role, position] = generated_.parameters[i];
      if (role != Role::Input && role != Role::Output) continue;
      const auto& [buffer, number] =
          bindings[(role == Role::Input ? instruction.reads : instruction.writes)[position]];
      arguments_[i] = {buffer, kernel::to_word(number, dtypes_[i])};
    }
  }

  const std::vector<Loaded::Argument>& arguments_for(const Launch& launch) {
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const Role role = generated_.parameters[i].role;
      if (role == Role::FirstElement) arguments_[i].number.integer = launch.range.first;
      if (role == Role::EndElement) arguments_[i].number.integer = launch.range.end;
      if (role == Role::FirstRow) arguments_[i].number.integer = launch.first_row;
    }
    return arguments_;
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

  const Residence& on_;
  int block_;
  std::vector<Launch> launches_;
  /// By row.
  std::vector<std::int32_t> needed_groups_;

  GeneratedKernel generated_;
  // By parameter.
  std::vector<DType> dtypes_;
  std::vector<Loaded::Argument> arguments_;
  std::vector<std::unique_ptr<Buffer>> tables_;
};

/// One kernel on the device, for one group or for several side by side.
class Launcher {
 public:
  Launcher(const CommandQueue& processor, std::span<GroupKernel> groups)
      : groups_(groups), kernel_(processor, take_procedure(groups)) {}

  const Source& source() const { return kernel_.source(); }

  /// Tells whether it was in no cache.
  bool build() {
    kernel_.build();
    // Some drivers finish compiling at the first launch. One over no elements keeps that out of the run.
    enqueue([](const GroupKernel& group) {
      return GroupKernel::Launch{{0, 0}, std::max(group.launches()[0].work_groups, 1), 0};
    });
    return kernel_.was_compiled();
  }

  void launch(Half half) {
    for (std::size_t i = 0; i < groups_[0].launches().size(); ++i)
      if (groups_[0].launches()[i].range.is_in(half))
        enqueue([&](const GroupKernel& group) { return group.launches()[i]; });
  }

 private:
  static code::Procedure take_procedure(std::span<GroupKernel> groups) {
    std::vector<code::Procedure> procedures;
    for (GroupKernel& group : groups) procedures.push_back(group.take_procedure());
    return side_by_side(std::move(procedures));
  }

  void enqueue(const auto& launch_of) {
    JoinedLaunch joined(groups_.size());
    for (GroupKernel& group : groups_) {
      const GroupKernel::Launch launch = launch_of(group);
      joined.add(launch.work_groups, group.arguments_for(launch));
    }
    kernel_.launch(joined.groups, joined.arguments);
  }

  std::span<GroupKernel> groups_;
  DeviceKernel kernel_;
};

/// How many of the first groups are launched together.
std::size_t count_joined(std::span<const GroupKernel> groups, const DeviceTraits& device) {
  std::size_t count = 0, bytes = 0;
  for (const GroupKernel& group : groups) {
    bytes += local_bytes(group.procedure());
    if (!group.joins_others() || bytes > device.local_bytes ||
        group.procedure().group_shape != groups[0].procedure().group_shape)
      break;
    ++count;
  }
  return std::max<std::size_t>(count, 1);
}

class KernelTask : public Task {
 public:
  KernelTask(const Residence& residence, const kernel::Kernel& work, const std::vector<int>& replaces)
      : on_(residence), work_(work) {
    for (const GroupedKernel& variant : split_by_group(work, on_.space))
      groups_.emplace_back(on_, variant, replaces, rows_);
    const DeviceTraits& device = on_.processor.traits();
    for (std::span<GroupKernel> rest = groups_; !rest.empty();) {
      const std::size_t count = count_joined(rest, device);
      launchers_.emplace_back(on_.processor, rest.first(count));
      rest = rest.subspan(count);
    }
    // On a CPU a launch costs less than the build of another combination.
    const std::size_t most_joined = device.is_gpu ? 8 : 1;
    std::vector<int> reduced;
    for (int out = 0; out < std::ssize(work_.outputs); ++out) {
      if (const auto& reduction = work_.outputs[out].reduction; reduction && !is_flag(*reduction))
        reduced.push_back(out);
      if (reduced.size() == most_joined || (!reduced.empty() && out + 1 == std::ssize(work_.outputs)))
        finishers_.emplace_back(on_.processor, work_, std::exchange(reduced, {}));
    }
  }

  int kernel_count() const override { return static_cast<int>(launchers_.size() + finishers_.size()); }

  std::string source() const override {
    std::string text;
    for (const Launcher& launcher : launchers_) text += (text.empty() ? "" : "\n") + launcher.source().text;
    for (const Finisher& finisher : finishers_) text += "\n" + finisher.source().text;
    return text;
  }

  int build() override {
    int compiled = 0;
    for (Finisher& finisher : finishers_) compiled += finisher.build(on_.processor, rows_, partials_);
    for (GroupKernel& group : groups_) group.upload(partials_);
    for (Launcher& launcher : launchers_) compiled += launcher.build();
    return compiled;
  }

  void launch(const Instruction& instruction, std::span<const Binding> bindings, Half half) override {
    for (std::size_t out = 0; half != Half::Late && out < instruction.writes.size(); ++out)
      if (const auto& [type, values, reduction] = work_.outputs[out]; reduction && is_flag(*reduction))
        on_.processor.queue()->enqueueFillBuffer(memory_of(*bindings[instruction.writes[out]].buffer),
                                                 cl_uchar{*reduction == Function::And}, 0, type.components,
                                                 nullptr, EventCollector::next());

    for (GroupKernel& group : groups_) group.bind(instruction, bindings);
    for (Launcher& launcher : launchers_) launcher.launch(half);
    if (half == Half::Early) return;
    for (Finisher& finisher : finishers_) finisher.launch(instruction, bindings, partials_);
  }

 private:
  const Residence& on_;
  const kernel::Kernel& work_;
  std::vector<GroupKernel> groups_;
  std::deque<Launcher> launchers_;
  std::deque<Finisher> finishers_;
  Finisher::Partials partials_;
  int rows_ = 0;
};

}  // namespace

std::unique_ptr<Task> make_task(const Residence& residence, const kernel::Kernel& kernel,
                                const std::vector<int>& replaces) {
  return std::make_unique<KernelTask>(residence, kernel, replaces);
}

}  // namespace opflow::opencl
