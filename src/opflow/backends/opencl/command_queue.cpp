#include <opflow/backends/opencl/command_queue.hpp>

#include <fmt/core.h>

#include <opflow/backends/opencl/printer.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/scheduler/recorder.hpp>

namespace opflow::opencl {
namespace {

class BuiltKernel : public Loaded {
 public:
  BuiltKernel(Driver& driver, cl::CommandQueue queue, const code::Procedure& procedure)
      : driver_(driver), queue_(std::move(queue)), shape_(procedure.group_shape) {
    const Source source = print(procedure);
    const Driver::Built built = driver.build(source.text, source.options);
    kernel_ = cl::Kernel(built.program, kEntryPoint);
    was_compiled_ = built.compiled;
    largest_group_ = static_cast<int>(kernel_.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(driver.device()));
    for (const code::Term& parameter : procedure.parameters) types_.push_back(parameter->type);
  }

  ~BuiltKernel() override {
    for (const auto& [done, images] : in_use_) clWaitForEvents(1, &done());
  }

  int largest_group() const override { return largest_group_; }
  bool was_compiled() const override { return was_compiled_; }

  void launch(const Groups& groups, std::span<const Argument> arguments) override {
    ensure(arguments.size() == types_.size(), "a procedure has an argument for each parameter");
    if (groups[0] <= 0 || groups[1] <= 0 || groups[2] <= 0) return;
    const std::scoped_lock lock(mutex_);
    driver_.checked([&] {
      std::vector<cl::Image1DBuffer> images;
      for (cl_uint i = 0; i < types_.size(); ++i) {
        const auto& [buffer, number] = arguments[i];
        if (types_[i].pointer == code::Memory::Image)
          kernel_.setArg(i, images.emplace_back(image_of(memory_of(*buffer))));
        else if (types_[i].pointer)
          kernel_.setArg(i, buffer ? memory_of(*buffer) : cl::Buffer());
        else
          set_number(i, number);
      }
      queue_.enqueueNDRangeKernel(
          kernel_, cl::NullRange,
          cl::NDRange(groups[0] * shape_[0], groups[1] * shape_[1], groups[2] * shape_[2]),
          cl::NDRange(shape_[0], shape_[1], shape_[2]), nullptr, EventCollector::next());
      if (!images.empty()) keep_until_done(std::move(images));
    });
  }

 private:
  /// PoCL frees an image that is released while a kernel has yet to read it.
  void keep_until_done(std::vector<cl::Image1DBuffer> images) {
    std::erase_if(in_use_, [](const auto& earlier) {
      return earlier.first.template getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() <= CL_COMPLETE;
    });
    queue_.enqueueMarkerWithWaitList(nullptr, &in_use_.emplace_back(cl::Event(), std::move(images)).first);
  }

  void set_number(cl_uint i, kernel::Word number) {
    kernel::Word stored{};
    kernel::store(&stored, 0, types_[i].dtype, number);
    kernel_.setArg(i, code::entry_bytes(types_[i]), &stored);
  }

  cl::Image1DBuffer image_of(const cl::Buffer& buffer) {
    const std::size_t pixels = std::min(buffer.getInfo<CL_MEM_SIZE>() / kPixelBytes,
                                        driver_.device().getInfo<CL_DEVICE_IMAGE_MAX_BUFFER_SIZE>());
    return {driver_.context(), CL_MEM_READ_ONLY, {CL_RGBA, CL_UNSIGNED_INT32}, pixels, buffer};
  }

  Driver& driver_;
  cl::CommandQueue queue_;
  code::GroupShape shape_;
  std::vector<code::Type> types_;
  bool was_compiled_;
  int largest_group_;
  /// Over setting the arguments and enqueueing.
  std::mutex mutex_;
  cl::Kernel kernel_;
  std::vector<std::pair<cl::Event, std::vector<cl::Image1DBuffer>>> in_use_;
};

}  // namespace

void check_arguments(const Driver& driver, std::size_t count) {
  const std::size_t limit =
      std::min<std::size_t>(driver.device().getInfo<CL_DEVICE_MAX_PARAMETER_SIZE>() / sizeof(double), 255);
  if (count > limit)
    throw InputError(complaint(
        driver.name(),
        fmt::format("an instruction needs {} kernel arguments, and the device's limit is {}", count, limit),
        "put related inputs in one vector, or split the expression with keep()"));
}

CommandQueue::CommandQueue(Driver& driver)
    : driver_(driver),
      queue_(driver.context(), driver.device(), Recorder::active() ? CL_QUEUE_PROFILING_ENABLE : 0) {}

std::unique_ptr<Buffer> CommandQueue::allocate(std::size_t bytes) {
  const std::size_t pixels = std::max<std::size_t>((bytes + kPixelBytes - 1) / kPixelBytes, 1);
  return driver_.checked([&] {
    return std::make_unique<DeviceBuffer>(
        cl::Buffer(driver_.context(), CL_MEM_READ_WRITE, pixels * kPixelBytes));
  });
}

void CommandQueue::write(Buffer& buffer, std::size_t offset, std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  driver_.checked(
      [&] { queue_.enqueueWriteBuffer(memory_of(buffer), CL_TRUE, offset, bytes.size(), bytes.data()); });
}

void CommandQueue::read(const Buffer& buffer, std::size_t offset, std::span<std::byte> bytes) {
  if (bytes.empty()) return;
  driver_.checked(
      [&] { queue_.enqueueReadBuffer(memory_of(buffer), CL_TRUE, offset, bytes.size(), bytes.data()); });
}

std::string CommandQueue::source(const code::Procedure& procedure) const { return print(procedure).text; }

std::unique_ptr<Loaded> CommandQueue::load(const code::Procedure& procedure) {
  check_limits(procedure, traits(), driver_.name());
  check_arguments(driver_, procedure.parameters.size());
  return driver_.checked([&] { return std::make_unique<BuiltKernel>(driver_, queue_, procedure); });
}

std::unique_ptr<Event> CommandQueue::mark() {
  return driver_.checked([&] {
    cl::Event event;
    queue_.enqueueMarkerWithWaitList(nullptr, &event);
    queue_.flush();
    return std::make_unique<DeviceEvent>(driver_, event);
  });
}

}  // namespace opflow::opencl
