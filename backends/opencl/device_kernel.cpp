#include <opflow/backends/opencl/device_kernel.hpp>

#include <utility>

#include <fmt/format.h>
#include <pthread.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow::opencl {
namespace {

std::size_t most_arguments(const Driver& driver) {
  constexpr std::size_t kMostOnAnyDevice = 255;
  return std::min(driver.device().getInfo<CL_DEVICE_MAX_PARAMETER_SIZE>() / sizeof(double), kMostOnAnyDevice);
}

/// That of a thread which asks for no size, as PoCL's do. It follows `ulimit -s`.
std::size_t default_stack_bytes() {
  pthread_attr_t defaults;
  std::size_t bytes = 0;
  pthread_attr_init(&defaults);
  pthread_attr_getstacksize(&defaults, &bytes);
  pthread_attr_destroy(&defaults);
  return bytes;
}

/// What the private arrays of one work-item may take.
std::size_t room_for_private_arrays(const DeviceTraits& device, int group_size) {
  // A GPU's driver reserves it for all work-items that the device can hold.
  constexpr std::size_t kOnGpu = 64 << 10;
  // A CPU's thread runs a whole group, and needs room for its scalars too. Intel's have the stacks of TBB.
  constexpr std::size_t kTbbStack = 4 << 20;
  return device.is_gpu ? kOnGpu : std::min(default_stack_bytes(), kTbbStack) / 2 / group_size;
}

/// Launches that are under way keep the one that it replaces.
const cl::Buffer& grown(cl::Buffer& buffer, Driver& driver, std::size_t bytes) {
  if (bytes > 0 && (!buffer() || buffer.getInfo<CL_MEM_SIZE>() < bytes))
    buffer = cl::Buffer(driver.context(), CL_MEM_READ_WRITE, bytes);
  return buffer;
}

}  // namespace

DeviceKernel::DeviceKernel(const CommandQueue& processor, code::Procedure procedure)
    : driver_(processor.driver()),
      processor_(processor),
      shared_(processor.launch_state()),
      shape_(procedure.group_shape) {
  for (const code::Term& parameter : procedure.parameters) types_.push_back(parameter->type);
  const std::size_t limit = most_arguments(driver_);
  packing_ = pack_arguments(procedure, limit - kWaveParameters);
  fit_private_arrays(procedure);
  if (procedure.parameters.size() > limit)
    throw InputError(
        driver_.name(),
        fmt::format("a kernel has more constant arrays and images than the device's {} arguments", limit),
        "declare some of them without 'constant' or 'image'");
  source_ = print(procedure);
}

DeviceKernel::~DeviceKernel() {
  for (const auto& [done, images] : in_use_) clWaitForEvents(1, &done());
}

void DeviceKernel::fit_private_arrays(code::Procedure& procedure) {
  constexpr std::int64_t kGroupsForUnit = 8, kPartsOfMemory = 16;
  const std::size_t bytes = private_bytes(procedure);
  if (bytes <= room_for_private_arrays(driver_.traits(), procedure.group_size())) return;

  const Capacity memory = driver_.capacity();
  group_bytes_ = static_cast<std::int64_t>(bytes) * procedure.group_size();
  if (group_bytes_ > memory.largest_buffer)
    throw InputError(
        driver_.name(),
        fmt::format(
            "a kernel's private arrays take {} for each group, and the device's largest buffer has {}",
            size_text(static_cast<double>(group_bytes_)),
            size_text(static_cast<double>(memory.largest_buffer))),
        "make the temporaries or the groups smaller");
  const std::int64_t room = std::min(memory.total / kPartsOfMemory, memory.largest_buffer);
  wave_ = std::clamp<std::int64_t>(room / group_bytes_, 1, kGroupsForUnit * driver_.traits().compute_units);
  first_wave_parameter_ = static_cast<cl_uint>(procedure.parameters.size());
  move_private_arrays_to_buffer(procedure);
}

void DeviceKernel::build() {
  driver_.checked([&] {
    const Driver::Built built = driver_.build(source_.text, source_.options);
    kernel_ = cl::Kernel(built.program, kEntryPoint);
    was_compiled_ = built.compiled;
    largest_group_ = static_cast<int>(kernel_.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(driver_.device()));
  });
}

void DeviceKernel::launch(const Groups& groups, std::span<const Argument> arguments) {
  ensure(arguments.size() == types_.size(), "a procedure has an argument for each parameter");
  if (groups[0] <= 0 || groups[1] <= 0 || groups[2] <= 0) return;
  const std::scoped_lock lock(shared_.mutex);
  driver_.checked([&] {
    std::vector<cl::Image1DBuffer> images;
    for (cl_uint slot = 0; slot < packing_.direct.size(); ++slot) {
      const std::size_t i = packing_.direct[slot];
      const auto& [buffer, number] = arguments[i];
      if (types_[i].pointer == code::Memory::Image) {
        kernel_.setArg(slot, images.emplace_back(image_of(memory_of(*buffer))));
      } else if (types_[i].pointer) {
        cl_mem memory = buffer ? memory_of(*buffer).get() : nullptr;  // A cl::Buffer would be retained.
        kernel_.setArg(slot, sizeof(cl_mem), static_cast<const void*>(&memory));
      } else {
        const kernel::Word value = stored(i, number);
        kernel_.setArg(slot, code::entry_bytes(types_[i]), &value);
      }
    }
    packing_.packed.empty() ? launch_groups(groups) : launch_packed(groups, arguments);
    if (!images.empty()) keep_until_done(std::move(images));
    // Some drivers finish compiling at the first launch, and crash if the process exits meanwhile.
    if (!std::exchange(has_run_, true)) processor_.queue()->finish();
  });
}

kernel::Word DeviceKernel::stored(std::size_t parameter, kernel::Word number) const {
  kernel::Word bytes{};
  kernel::store(&bytes, 0, types_[parameter].dtype, number);
  return bytes;
}

cl::Image1DBuffer DeviceKernel::image_of(const cl::Buffer& buffer) const {
  const std::size_t pixels = std::min(buffer.getInfo<CL_MEM_SIZE>() / kPixelBytes,
                                      driver_.device().getInfo<CL_DEVICE_IMAGE_MAX_BUFFER_SIZE>());
  return {driver_.context(), CL_MEM_READ_ONLY, {CL_RGBA, CL_UNSIGNED_INT32}, pixels, buffer};
}

/// PoCL frees an image that is released while a kernel has yet to read it.
void DeviceKernel::keep_until_done(std::vector<cl::Image1DBuffer> images) {
  std::erase_if(in_use_, [](const auto& earlier) {
    return earlier.first.template getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() <= CL_COMPLETE;
  });
  processor_.queue()->enqueueMarkerWithWaitList(nullptr,
                                                &in_use_.emplace_back(cl::Event(), std::move(images)).first);
}

/// A buffer that is written is copied in as well, since the kernel may leave a part of it alone.
void DeviceKernel::launch_packed(const Groups& groups, std::span<const Argument> arguments) {
  std::vector<kernel::Word> table;
  std::map<cl_mem, Bundled> bundled;
  std::size_t end = 0;
  for (const std::size_t i : packing_.packed) {
    const auto& [buffer, number] = arguments[i];
    table.push_back(types_[i].pointer ? kernel::Word{} : stored(i, number));
    if (!types_[i].pointer || !buffer) continue;
    const cl::Buffer& memory = memory_of(*buffer);
    const auto [known, is_new] =
        bundled.try_emplace(memory(), Bundled{memory, end, memory.getInfo<CL_MEM_SIZE>()});
    if (is_new) end += aligned(known->second.bytes);
    known->second.is_written |= types_[i].pointer == code::Memory::Global;
    table.back().integer = static_cast<std::int64_t>(known->second.offset);
  }

  const cl::Buffer entries(driver_.context(), CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                           table.size() * sizeof(kernel::Word), table.data());
  const cl::Buffer& bundle = grown(shared_.bundle, driver_, end);
  const auto slot = static_cast<cl_uint>(packing_.direct.size());
  kernel_.setArg(slot, entries);
  kernel_.setArg(slot + 1, bundle);
  for (const auto& [memory, one] : bundled)
    processor_.queue()->enqueueCopyBuffer(one.buffer, bundle, 0, one.offset, one.bytes, nullptr,
                                          EventCollector::next());
  launch_groups(groups);
  for (const auto& [memory, one] : bundled)
    if (one.is_written)
      processor_.queue()->enqueueCopyBuffer(bundle, one.buffer, one.offset, 0, one.bytes, nullptr,
                                            EventCollector::next());
}

void DeviceKernel::launch_groups(const Groups& groups) {
  if (wave_ == 0) return enqueue(groups);
  const std::int64_t total = groups[0] * groups[1] * groups[2];
  const cl_uint slot = first_wave_parameter_;
  kernel_.setArg(slot, grown(shared_.private_arrays, driver_, std::min(wave_, total) * group_bytes_));
  kernel_.setArg(slot + 2, groups[0]);
  kernel_.setArg(slot + 3, groups[1]);
  for (std::int64_t first = 0; first < total; first += wave_) {
    kernel_.setArg(slot + 1, first);
    enqueue({std::min(wave_, total - first), 1, 1});
  }
}

void DeviceKernel::enqueue(const Groups& groups) {
  processor_.queue()->enqueueNDRangeKernel(
      kernel_, cl::NullRange,
      cl::NDRange(groups[0] * shape_[0], groups[1] * shape_[1], groups[2] * shape_[2]),
      cl::NDRange(shape_[0], shape_[1], shape_[2]), nullptr, EventCollector::next());
}

}  // namespace opflow::opencl
