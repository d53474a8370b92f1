#include <opflow/backends/host/host_backend.hpp>

#include <algorithm>

#include <opflow/backends/host/chunk.hpp>
#include <opflow/backends/host/host_processor.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/parallel.hpp>

namespace opflow {
namespace {

using kernel::Word;

void* memory(const Buffer& buffer) { return host::memory_of(buffer).data(); }

class HostTask : public Task {
 public:
  HostTask(const Space& space, const kernel::Kernel& kernel)
      : space_(space), kernel_(kernel), variants_(split_by_group(kernel, space)) {
    for (const GroupedKernel& variant : variants_) {
      plans_.emplace_back(variant.kernel, space.blocks[variant.block].element);
      for (const ElementRange& range : variant.ranges) {
        shares_.push_back({plans_.size() - 1, range, chunks_});
        chunks_ += (range.end - range.first + host::kLanes - 1) / host::kLanes;
      }
    }
    for (const auto& output : kernel_.outputs) reduced_ += output.reduction ? output.values.size() : 0;
  }

  void launch(const Instruction& instruction, std::span<const Binding> bindings, Half half) override {
    std::vector<host::Input> inputs;
    inputs.reserve(instruction.reads.size());
    for (const int v : instruction.reads)
      inputs.push_back({bindings[v].buffer ? memory(*bindings[v].buffer) : nullptr, bindings[v].number});

    // Partial results combine in chunk order, so that a sum does not depend on the threads' timing.
    std::vector<Word> partials =
        half == Half::Late ? std::move(early_partials_) : std::vector<Word>(chunks_ * reduced_);
    parallel_for(chunks_, [&](std::int64_t c) {
      thread_local std::vector<Word> room;
      const auto& [variant, range, first_chunk] =
          *std::prev(std::ranges::upper_bound(shares_, c, {}, &Share::first_chunk));
      if (!range.is_in(half)) return;
      const std::int64_t first = range.first + (c - first_chunk) * host::kLanes;
      const kernel::Kernel& kernel = variants_[variant].kernel;
      const std::int64_t count = std::min<std::int64_t>(host::kLanes, range.end - first),
                         element = space_.blocks[range.block].first + first;
      if (!kernel.is_needed(element, element + count)) return;
      room.resize(std::max(room.size(), plans_[variant].words));
      host::Chunk chunk(space_, kernel, plans_[variant], room.data(), range.block, first,
                        static_cast<int>(count));
      chunk.compute(inputs);
      Word* partial = partials.data() + c * reduced_;
      for (std::size_t out = 0; out < kernel.outputs.size(); ++out) {
        if (kernel.outputs[out].reduction)
          partial = chunk.reduce(kernel.outputs[out], partial);
        else
          chunk.store(kernel.outputs[out], memory(*bindings[instruction.writes[out]].buffer));
      }
    });
    if (half == Half::Early)
      early_partials_ = std::move(partials);
    else
      finish_reductions(partials, instruction, bindings);
  }

 private:
  /// The chunks of one range.
  struct Share {
    std::size_t variant;
    ElementRange range;
    std::int64_t first_chunk;
  };

  void finish_reductions(const std::vector<Word>& partials, const Instruction& instruction,
                         std::span<const Binding> bindings) const {
    std::size_t column = 0;
    for (std::size_t out = 0; out < instruction.writes.size(); ++out) {
      const auto& [type, values, reduction] = kernel_.outputs[out];
      for (int c = 0; reduction && c < type.components; ++c, ++column) {
        std::vector<Word> terms(partials.size() / reduced_);
        for (std::size_t i = 0; i < terms.size(); ++i) terms[i] = partials[i * reduced_ + column];
        kernel::store(memory(*bindings[instruction.writes[out]].buffer), c, type.dtype,
                      kernel::fold(*reduction, type.dtype, terms));
      }
    }
  }

  const Space& space_;
  const kernel::Kernel& kernel_;
  std::vector<GroupedKernel> variants_;
  std::vector<host::Plan> plans_;
  std::vector<Share> shares_;
  std::int64_t chunks_ = 0;
  /// Components of all reductions together.
  std::size_t reduced_ = 0;
  std::vector<Word> early_partials_;
};

/// Its buffer is in the host's memory already.
class HostStagingBuffer : public StagingBuffer {
 public:
  HostStagingBuffer(Processor& processor, std::size_t bytes)
      : processor_(processor), buffer_(processor.allocate(bytes)) {
    std::ranges::fill(host::memory_of(*buffer_), std::byte{});
  }

  Buffer& buffer() override { return *buffer_; }
  std::span<std::byte> memory() override { return host::memory_of(*buffer_); }
  std::unique_ptr<Event> download(std::size_t /*bytes*/) override { return processor_.mark(); }
  void upload(std::size_t /*first*/) override {}

 private:
  Processor& processor_;
  std::unique_ptr<Buffer> buffer_;
};

class HostConverter : public Converter {
 public:
  explicit HostConverter(Conversion conversion) : conversion_(std::move(conversion)) {}

  void launch(const Buffer& from, std::int64_t first, Buffer& to) const override {
    convert(conversion_, host::memory_of(from).data() + first * size_of(conversion_.from.dtype), memory(to));
  }

 private:
  Conversion conversion_;
};

class HostBackend : public Backend {
 public:
  using Backend::Backend;

  CompileOptions compile_options() const override { return {.fuse = false}; }

  Indexing indexing(const ArrayType& type, const ReferenceElement& element) const override {
    return Indexing::plain(type.dtype, point_count(type.extent, element), type.components);
  }

  std::unique_ptr<Converter> make_converter(Conversion conversion) override {
    return std::make_unique<HostConverter>(std::move(conversion));
  }

  std::unique_ptr<StagingBuffer> make_staging_buffer(std::size_t bytes) override {
    return std::make_unique<HostStagingBuffer>(processor(), bytes);
  }

  void write(Buffer& buffer, const ArrayType& type, std::span<const double> values) override {
    pack(values, segments(type), memory(buffer));
  }

  std::future<std::vector<double>> read(const Buffer& buffer, const ArrayType& type) override {
    std::promise<std::vector<double>> promise;
    promise.set_value(unpack(memory(buffer), segments(type)));
    return promise.get_future();
  }

  /// A chunk has read all that it needs before it stores, so overwriting an input takes no care.
  std::unique_ptr<Task> prepare(const kernel::Kernel& kernel, const std::vector<int>& /*replaces*/) override {
    return std::make_unique<HostTask>(space(), kernel);
  }

  void launch(std::span<const Launch> launches, std::span<const Binding> bindings) override {
    parallel_for(std::ssize(launches), [&](std::int64_t i) {
      launches[i].task->launch(*launches[i].instruction, bindings, launches[i].half);
    });
  }

  std::future<Interval> launch_timed(const Launch& one, std::span<const Binding> bindings) override {
    const double start = Interval::now();
    launch({&one, 1}, bindings);
    return std::async(std::launch::deferred, [time = Interval{start, Interval::now()}] { return time; });
  }
};

}  // namespace

std::unique_ptr<Backend> make_host_backend(Processor& processor, const Space& space) {
  return std::make_unique<HostBackend>(processor, space);
}

}  // namespace opflow
