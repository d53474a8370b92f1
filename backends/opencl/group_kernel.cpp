#include <opflow/backends/opencl/group_kernel.hpp>

namespace opflow::opencl {
namespace {

using Role = GeneratedKernel::Parameter::Role;

bool is_large(const kernel::Kernel& kernel, const Space& space) {
  constexpr std::size_t kCachedBytes = 8 << 20;
  return std::ranges::any_of(kernel.outputs, [&](const kernel::Kernel::Output& output) {
    return space.size(output.type) * size_of(output.type.dtype) > kCachedBytes;
  });
}

bool is_small(const Residence& on) {
  constexpr std::int64_t kElementsForUnit = 64;
  const DeviceTraits& device = on.processor.traits();
  return device.is_gpu && on.space.mesh &&
         on.space.mesh->element_count() <= kElementsForUnit * device.compute_units;
}

/// One work-group of curved elements takes as long as hundreds of straight ones for each unit.
bool has_few_curved(const Residence& on, int block) {
  constexpr std::int64_t kElementsForUnit = 2048, kCurvedForUnit = 128;
  const DeviceTraits& device = on.processor.traits();
  const Space::Block& own = on.space.blocks[block];
  return device.is_gpu && own.curved > 0 && own.curved <= kCurvedForUnit * device.compute_units &&
         own.elements <= kElementsForUnit * device.compute_units;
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

}  // namespace

GroupKernel::GroupKernel(const Residence& residence, const GroupedKernel& work,
                         const std::vector<int>& replaces, int& rows)
    : on_(residence),
      block_(work.block),
      needed_groups_(work.kernel.only_at ? rows : 0),
      generated_(on_.mapping.generate({work.kernel, replaces, *on_.elements[block_], on_.space.precision,
                                       on_.elements, block_, is_large(work.kernel, on_.space), is_small(on_),
                                       has_few_curved(on_, block_)})),
      arguments_(generated_.parameters.size()) {
  for (const Term& parameter : generated_.procedure.parameters) dtypes_.push_back(parameter->type.dtype);
  for (const Id input : work.kernel.inputs) input_types_.push_back(work.kernel.graph.definition(input).type);
  for (const ElementRange& range : work.ranges)
    rows += launches_.emplace_back(Launch{range, plan_groups(work.kernel, range), rows}).work_groups;
}

/// Returns how many work-groups the range takes, and lists them if those are not all.
int GroupKernel::plan_groups(const kernel::Kernel& work, const ElementRange& range) {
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

void GroupKernel::upload(const Finisher::Partials& partials) {
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    const auto [role, position] = generated_.parameters[i];
    const auto keep = [&](std::unique_ptr<Buffer> table) {
      arguments_[i] = {tables_.emplace_back(std::move(table)).get()};
    };
    if (role == Role::Constants) keep(uploaded(on_.processor, generated_.constants, on_.space.precision));
    if (role == Role::Indices) keep(uploaded(on_.processor, generated_.indices));
    if (role == Role::Groups) keep(uploaded(on_.processor, needed_groups_));
    if (role == Role::Pages) keep(uploaded(on_.processor, page_starts(on_, input_types_[position], block_)));
    if (role == Role::Links) arguments_[i] = {on_.links[block_].get()};
    if (role == Role::Partials) arguments_[i] = {partials.at(position).get()};
    if (role == Role::Slots || role == Role::CurvedSlots) {
      const ArrayType type{.extent = Extent::Element,
                           .groups = kernel::group_of(position, role == Role::CurvedSlots)};
      arguments_[i] = integer_argument(round_up(on_.space.slots(type, position), kElementMultiple));
    }
  }
}

void GroupKernel::bind(const Instruction& instruction, std::span<const Binding> bindings) {
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    const auto [role, position] = generated_.parameters[i];
    if (role != Role::Input && role != Role::Output) continue;
    const auto& [buffer, number] =
        bindings[(role == Role::Input ? instruction.reads : instruction.writes)[position]];
    arguments_[i] = {buffer, kernel::to_word(number, dtypes_[i])};
  }
}

const std::vector<Loaded::Argument>& GroupKernel::arguments_for(const Launch& launch) {
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    const Role role = generated_.parameters[i].role;
    if (role == Role::FirstElement) arguments_[i].number.integer = launch.range.first;
    if (role == Role::EndElement) arguments_[i].number.integer = launch.range.end;
    if (role == Role::FirstRow) arguments_[i].number.integer = launch.first_row;
  }
  return arguments_;
}

}  // namespace opflow::opencl
