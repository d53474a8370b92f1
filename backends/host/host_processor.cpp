#include <opflow/backends/host/host_processor.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/backends/host/work_group.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/node.hpp>
#include <opflow/core/base/parallel.hpp>

namespace opflow::host {
namespace {

/// Those of a modest GPU. They do not depend on the machine, so neither does the order of any sum.
constexpr DeviceTraits kInterpreter{.is_gpu = true,
                                    .max_group_size = 1024,
                                    .local_bytes = 48 << 10,
                                    .max_group_shape = {1024, 1024, 64},
                                    .compute_units = 4,
                                    .constant_bytes = 64 << 10,
                                    .image_entries = 1 << 27};

struct HostBuffer : Buffer {
  struct alignas(128) Line {
    std::array<std::byte, 128> bytes;
  };

  explicit HostBuffer(std::size_t bytes) : memory(new Line[bytes / sizeof(Line) + 1]), bytes(bytes) {}
  std::unique_ptr<Line[]> memory;
  std::size_t bytes;
};

struct PastEvent : Event {
  bool done() const override { return true; }
  void wait() const override {}
};

class Interpreted : public Loaded {
 public:
  explicit Interpreted(const code::Procedure& procedure) : script_(procedure) {}

  int largest_group() const override { return kInterpreter.max_group_size; }

  void launch(const Groups& groups, std::span<const Argument> arguments) override {
    ensure(arguments.size() == script_.parameters.size(), "a procedure has an argument for each parameter");
    std::vector<WorkGroup::Argument> given;
    for (const auto& [buffer, number] : arguments)
      given.push_back({buffer ? memory_of(*buffer) : std::span<std::byte>(), number});
    parallel_ranges(groups[0] * groups[1] * groups[2], 1, [&](std::int64_t begin, std::int64_t end) {
      WorkGroup group(script_, given);
      for (std::int64_t g = begin; g < end; ++g)
        group.run({g % groups[0], g / groups[0] % groups[1], g / groups[0] / groups[1]});
    });
  }

 private:
  Script script_;
};

class HostProcessor : public Processor {
 public:
  const DeviceTraits& traits() const override { return kInterpreter; }
  Capacity capacity() const override { return {memory_share(), memory_share()}; }

  std::unique_ptr<Buffer> allocate(std::size_t bytes) override try {
    return std::make_unique<HostBuffer>(bytes);
  } catch (const std::bad_alloc&) {
    throw RunError("host", fmt::format("out of memory for an array of {} bytes", bytes), kUseLessMemory);
  }

  void write(Buffer& buffer, std::size_t offset, std::span<const std::byte> bytes) override {
    std::ranges::copy(bytes, memory_of(buffer).subspan(offset).begin());
  }

  void read(const Buffer& buffer, std::size_t offset, std::span<std::byte> bytes) override {
    std::ranges::copy(memory_of(buffer).subspan(offset, bytes.size()), bytes.begin());
  }

  std::unique_ptr<Loaded> load(const code::Procedure& procedure) override {
    check_limits(procedure, kInterpreter, "host");
    return std::make_unique<Interpreted>(procedure);
  }

  std::unique_ptr<Event> mark() override { return std::make_unique<PastEvent>(); }
};

}  // namespace

std::unique_ptr<Processor> make_processor() { return std::make_unique<HostProcessor>(); }

std::span<std::byte> memory_of(const Buffer& buffer) {
  const auto& own = static_cast<const HostBuffer&>(buffer);
  return {reinterpret_cast<std::byte*>(own.memory.get()), own.bytes};
}

}  // namespace opflow::host
