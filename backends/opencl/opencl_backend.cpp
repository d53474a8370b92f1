#include <opflow/backends/opencl/opencl_backend.hpp>

#include <opflow/backends/opencl/read_back.hpp>
#include <opflow/backends/opencl/residence.hpp>
#include <opflow/core/base/diagnostics.hpp>

namespace opflow::opencl {
namespace {

/// Turns the device's times into the host's, by one offset for all so that their order is kept.
class DeviceClock {
 public:
  /// `queued` is when the host asked for the first of the commands.
  Interval interval(const std::vector<cl::Event>& commands, double queued) {
    commands.back().wait();
    if (!origin_) origin_.emplace(commands.front().getProfilingInfo<CL_PROFILING_COMMAND_QUEUED>(), queued);
    return {on_host(commands.front().getProfilingInfo<CL_PROFILING_COMMAND_START>()),
            on_host(commands.back().getProfilingInfo<CL_PROFILING_COMMAND_END>())};
  }

 private:
  double on_host(cl_ulong nanoseconds) const {
    return origin_->second + 1e-9 * static_cast<double>(static_cast<cl_long>(nanoseconds - origin_->first));
  }

  std::optional<std::pair<cl_ulong, double>> origin_;
};

class OpenClBackend : public Backend {
 public:
  OpenClBackend(CommandQueue& queue, const Space& space, MappingChoice mapping)
      : Backend(queue, space), on_{queue, this->space(), Mapping(mapping, queue.traits(), space.precision)} {
    if (space.precision == DType::Float64 && !driver_.has_float64())
      throw InputError(driver_.name(), "the device cannot compute in float64",
                       "choose float32, or another device");
    for (const ElementRange& range : space.ranges)
      ensure(range.first % kElementMultiple == 0, "a range of elements starts a work-group");
    for (int b = 0; b < space.block_count(); ++b) {
      const auto links = space.mesh ? pack_links(space, b) : std::vector<std::uint32_t>();
      on_.links.push_back(links.empty() ? nullptr : uploaded(queue, links));
    }
  }

  /// A driver that is still at work when the process exits may crash it.
  ~OpenClBackend() override { queue_.rest(); }

  CompileOptions compile_options() const override { return on_.mapping.options; }

  Indexing indexing(const ArrayType& type, const ReferenceElement& element) const override {
    return ArrayLayout(on_.mapping.layout, type, element).indexing();
  }

  std::unique_ptr<Converter> make_converter(Conversion conversion) override {
    return opencl::make_converter(queue_, std::move(conversion), like_a_gpu());
  }

  std::unique_ptr<StagingBuffer> make_staging_buffer(std::size_t bytes) override {
    return opencl::make_staging_buffer(queue_, bytes, like_a_gpu());
  }

  void write(Buffer& buffer, const ArrayType& type, std::span<const double> values) override {
    std::vector<kernel::Word> packed(bytes(type) / sizeof(kernel::Word) + 1);
    pack(values, segments(type), packed.data());
    queue_.write(buffer, 0, std::as_bytes(std::span(packed)).first(bytes(type)));
  }

  std::future<std::vector<double>> read(const Buffer& buffer, const ArrayType& type) override {
    auto copy = driver_.checked([&] { return read_back_.start(memory_of(buffer), bytes(type)); });
    return std::async(std::launch::deferred,
                      [&driver = driver_, copy = std::move(copy), stored = segments(type)] {
                        return unpack(driver.checked([&] { return copy->wait(); }), stored);
                      });
  }

  std::vector<double> read_aside(const Buffer& buffer, const ArrayType& type) override {
    const auto packed = std::make_unique_for_overwrite<std::byte[]>(bytes(type));
    mark()->wait();
    driver_.checked([&] { read_back_.copy_aside(memory_of(buffer), {packed.get(), bytes(type)}); });
    return unpack(packed.get(), segments(type));
  }

  std::unique_ptr<Task> prepare(const kernel::Kernel& kernel, const std::vector<int>& replaces) override {
    return make_task(on_, kernel, replaces);
  }

  void launch(std::span<const Launch> launches, std::span<const Binding> bindings) override {
    driver_.checked([&] {
      for (const auto& [task, instruction, half] : launches) task->launch(*instruction, bindings, half);
    });
  }

  std::future<Interval> launch_timed(const Launch& one, std::span<const Binding> bindings) override {
    driver_.checked([&] { queue_.keep_times(); });
    const double queued = Interval::now();
    EventCollector collector;
    launch({&one, 1}, bindings);
    if (collector.events.empty()) queue_.queue()->enqueueMarkerWithWaitList(nullptr, EventCollector::next());
    return std::async(std::launch::deferred,
                      [&driver = driver_, clock = clock_, queued, events = std::move(collector.events)] {
                        return driver.checked([&] { return clock->interval(events, queued); });
                      });
  }

 private:
  /// A GPU's mapping on a CPU is there to test what a GPU does.
  bool like_a_gpu() const { return driver_.traits().is_gpu || on_.mapping.layout.lanes == 1; }

  Residence on_;
  CommandQueue& queue_ = on_.processor;
  Driver& driver_ = queue_.driver();
  std::shared_ptr<DeviceClock> clock_ = std::make_shared<DeviceClock>();
  ReadBack read_back_{queue_};
};

}  // namespace

std::vector<DeviceEntry> list_devices() {
  std::vector<DeviceEntry> entries;
  for (Driver* driver : drivers())
    entries.push_back(
        {driver->name(), driver->traits().is_gpu, driver->has_float64(), driver->capacity().total,
         [driver](Processor& processor, const Space& space, MappingChoice mapping) {
           return driver->checked([&] {
             return std::make_unique<OpenClBackend>(static_cast<CommandQueue&>(processor), space, mapping);
           });
         },
         [driver] { return driver->checked([&] { return std::make_unique<CommandQueue>(*driver); }); }});
  return entries;
}

}  // namespace opflow::opencl
