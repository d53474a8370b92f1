// One call of a loop kernel: from its arguments to its code, and its launches.
#include <fmt/core.h>

#include <opflow/arrays/array_impl.hpp>
#include <opflow/arrays/loop_kernel_impl.hpp>
#include <opflow/core/base/diagnostics.hpp>

namespace opflow::loop {
namespace {

/// Half of what an int32 holds, since a complex entry takes two places and bounds are sums.
constexpr double kLargestNarrow = 0x1p30;

/// The code knows the strides that a dense array is sure to have, and strides of 1.
Storage storage_of(const Variable& variable, const Passed& passed, const Shape& entry) {
  Storage storage = dense_storage(variable, entry.extents);
  storage.is_number = passed.number.has_value();
  storage.has_offset = passed.offset != 0;
  for (std::size_t axis = 0; axis < passed.strides.size(); ++axis)
    if (passed.strides[axis] != storage.strides[axis])
      storage.strides[axis] = passed.strides[axis] == 1 ? std::optional<std::int64_t>(1) : std::nullopt;
  return storage;
}

/// Entries from the start of its memory to its end.
double reach_of(const Passed& passed) {
  double last = static_cast<double>(passed.offset);
  for (std::size_t axis = 0; axis < passed.extents.size(); ++axis)
    last += std::max(
        0.0, static_cast<double>(passed.extents[axis] - 1) * static_cast<double>(passed.strides[axis]));
  return last + 1;
}

}  // namespace

Invocation::Invocation(const LoopKernel::Impl& kernel, const LoopParameters& given,
                       std::map<std::string, Passed> passed, Processor& processor)
    : kernel_(&kernel), processor_(&processor), passed_(std::move(passed)) {
  GivenExtents extents;
  for (const auto& [name, argument] : passed_) {
    const Variable& variable = kernel.nest.at(name);
    kernel.check_axes(variable, argument.extents.size());
    if (variable.dtype && variable.dtype != argument.dtype)
      throw TypeError(variable.place,
                      fmt::format("'{}' is declared {}, but is passed {}", name, to_string(*variable.dtype),
                                  to_string(argument.dtype)),
                      "convert the argument, or leave the dtype out of the declaration");
    signature_.dtypes[name] = argument.dtype;
    extents[name] = argument.extents;
  }
  kernel.schedule();  // A race is wrong at any size, and so is the first thing to tell.
  sizes_ = kernel.sizes(given, extents);
  auto [integers, subscripts, bounds] = sizes_.magnitudes;
  for (const auto& [name, argument] : passed_)
    if (argument.number && argument.dtype == DType::Int32)
      bounds[name] = std::abs(static_cast<double>(argument.number->front().integer));
  signature_.widths = kernel.widths(signature_.dtypes, bounds);
  add_arrays(kernel.types(signature_.dtypes, signature_.widths));
  double largest = std::max(integers, subscripts / 2);
  for (const auto& [name, argument] : passed_) largest = std::max(largest, reach_of(argument));
  if (largest > kLargestNarrow) signature_.addresses = DType::Int64;
  check_memories();
  generated_ = &kernel.generated(signature_);
}

void Invocation::add_arrays(const VariableTypes& types) {
  const Nest& nest = kernel_->schedule().nest;
  for (const Variable& variable : nest.variables) {
    const std::string& name = variable.name;
    if (variable.is_temporary ? variable.memory != code::Memory::Global
                              : !passed_.contains(name) && !nest.writes(name))
      continue;
    const Shape& entry = types.entry(name);
    const Extents extents = extents_at(variable, sizes_.values, entry);
    count_entries(extents, to_string(variable.place));
    const Passed& passed =
        passed_.emplace(name, Passed{types.dtype(name), extents, dense_strides(extents)}).first->second;
    if (passed.extents != extents)
      throw TypeError(variable.place,
                      fmt::format("'{}' has the extents {}, but the kernel needs {}", name,
                                  extents_text(passed.extents), extents_text(extents)),
                      "an array of short vectors has their axis last, and is declared with vector(4)");
    signature_.storage[name] = storage_of(variable, passed, entry);
  }
}

void Invocation::check_memories() const {
  const DeviceTraits& device = processor_->traits();
  double constant_bytes = 0;
  for (const auto& [name, passed] : passed_) {
    const Variable& variable = kernel_->schedule().nest.at(name);
    if (variable.memory == code::Memory::Constant) constant_bytes += reach_of(passed) * size_of(passed.dtype);
    if (constant_bytes > static_cast<double>(device.constant_bytes))
      refuse(variable.place,
             fmt::format("with '{}', the constant arrays take {} bytes, and the device has {}", name,
                         constant_bytes, device.constant_bytes),
             "declare it without 'constant'");
    if (variable.memory == code::Memory::Image &&
        reach_of(passed) * parts_of(passed.dtype) > static_cast<double>(device.image_entries))
      refuse(variable.place,
             fmt::format("'{}' is too large for an image, which holds {} entries on this device", name,
                         device.image_entries),
             "declare it without 'image'");
  }
}

Loaded::Argument Invocation::argument(const Slot& slot, const LoopParameters& values) const {
  switch (slot.kind) {
    case Slot::Kind::Integer: return integer_argument(values.at(slot.name));
    case Slot::Kind::Memory: return {passed_.at(slot.name).buffer};
    case Slot::Kind::Number: return {.number = passed_.at(slot.name).number->at(slot.part)};
    case Slot::Kind::Offset: return integer_argument(passed_.at(slot.name).offset);
    case Slot::Kind::Stride: return integer_argument(passed_.at(slot.name).strides.at(slot.part));
    case Slot::Kind::Fault: return {fault_.get()};
  }
  unreachable();
}

void Invocation::run(const std::vector<Step>& steps, LoopParameters& values,
                     std::span<const std::unique_ptr<Loaded>> loaded) const {
  for (const Step& step : steps) {
    if (!step.launch) {
      for (std::int64_t i = value_at(step.first, values), last = value_at(step.last, values); i <= last;
           ++i) {
        values[step.index] = i;
        run(step.body, values, loaded);
      }
      continue;
    }
    const Launch& launch = kernel_->schedule().launches[*step.launch];
    Loaded::Groups groups;
    for (int axis = 0; axis < 3; ++axis)
      groups[axis] = std::max<std::int64_t>(value_at(launch.groups[axis], values), 0);
    if (std::ranges::max(groups) > INT32_MAX)
      refuse(kernel_->nest.place,
             fmt::format("a launch has {} groups along one axis", std::ranges::max(groups)),
             "split the loop by a larger factor");
    std::vector<Loaded::Argument> arguments;
    for (const Slot& slot : generated_->slots[*step.launch]) arguments.push_back(argument(slot, values));
    loaded[*step.launch]->launch(groups, arguments);
  }
}

void Invocation::launch(std::span<const std::unique_ptr<Loaded>> loaded) {
  for (std::size_t i = 0; i < loaded.size(); ++i)
    if (const int size = procedures()[i].group_size(); size > loaded[i]->largest_group())
      refuse(kernel_->nest.place,
             fmt::format("a group has {} work-items, but the device runs this kernel with {} at most", size,
                         loaded[i]->largest_group()),
             "split the loops on local axes by smaller factors");
  for (auto& [name, passed] : passed_) {
    if (passed.buffer || passed.number) continue;
    const double bytes = reach_of(passed) * size_of(passed.dtype);
    if (bytes > static_cast<double>(processor_->capacity().largest_buffer))
      refuse(
          kernel_->nest.place,
          fmt::format("the temporary '{}' needs {} bytes, which no buffer of the device holds", name, bytes),
          "keep its writers and readers within the same loops");
    passed.buffer = scratch_.emplace_back(processor_->allocate(static_cast<std::size_t>(bytes))).get();
  }
  std::int32_t fault = 0;
  const bool has_checks = !generated_->faults.empty();
  if (has_checks && !fault_) fault_ = processor_->allocate(sizeof fault);
  if (has_checks) processor_->write(*fault_, 0, std::as_bytes(std::span(&fault, 1)));
  LoopParameters values = sizes_.values;
  run(kernel_->schedule().steps, values, loaded);
  if (has_checks) processor_->read(*fault_, 0, std::as_writable_bytes(std::span(&fault, 1)));
  if (fault != 0) throw InputError(generated_->faults.at(fault - 1));
}

}  // namespace opflow::loop
