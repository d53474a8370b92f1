#include <deque>
#include <utility>

#include <opflow/backends/opencl/group_kernel.hpp>
#include <opflow/backends/opencl/side_by_side.hpp>

namespace opflow::opencl {
namespace {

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
