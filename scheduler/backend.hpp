// What a backend must do. It owns the layout of its buffers; everything else sees *padded order*: element,
// then point within the element, then component. A face has as many points there as its element's largest.
#pragma once

#include <future>

#include <opflow/core/compile/compile.hpp>
#include <opflow/core/kernel/cost.hpp>
#include <opflow/scheduler/conversion.hpp>
#include <opflow/scheduler/space.hpp>
#include <opflow/scheduler/staging.hpp>

namespace opflow {

/// What a variable stands for during one run: a buffer, or a number passed by value.
struct Binding {
  Buffer* buffer = nullptr;
  double number = 0;
};

/// A kernel, made ready for one backend.
class Task {
 public:
  virtual ~Task() = default;
  /// Compiles what has to be compiled. Returns how many kernels were in no cache.
  virtual int build() { return 0; }
  /// Runs it for one of the instructions that have it. `bindings` is indexed by variable. The work may still
  /// be under way on return.
  virtual void launch(const Instruction& instruction, std::span<const Binding> bindings, Half half) = 0;
  /// Waits until the late half can be launched.
  virtual void await() {}
  virtual int kernel_count() const { return 1; }
  virtual std::string source() const { return {}; }
  // For a Callable or a collective, whose instruction has no kernel to tell these.
  virtual std::string describe() const { return {}; }
  virtual std::optional<kernel::Cost> cost() const { return {}; }
};

struct Launch {
  Task* task;
  const Instruction* instruction;
  Half half = Half::Both;
};

/// Seconds on the host's steady clock.
struct Interval {
  double start;
  double end;

  static double now();
};

/// Runs kernels on one space, with a processor that other backends and arrays share. Launches come from one
/// thread at a time; the rest from any.
class Backend {
 public:
  Backend(Processor& processor, Space space) : processor_(processor), space_(std::move(space)) {}
  virtual ~Backend() = default;

  Processor& processor() const { return processor_; }
  const Space& space() const { return space_; }
  virtual CompileOptions compile_options() const = 0;

  /// With ghosts and padding.
  std::size_t bytes(const ArrayType& type) const;
  /// By block.
  std::vector<Segment> segments(const ArrayType& type) const;
  virtual std::unique_ptr<Converter> make_converter(Conversion conversion) = 0;
  virtual std::unique_ptr<StagingBuffer> make_staging_buffer(std::size_t bytes) = 0;
  virtual void write(Buffer& buffer, const ArrayType& type, std::span<const double> values) = 0;
  /// Gives the values that the buffer has at this point in the order of work.
  virtual std::future<std::vector<double>> read(const Buffer& buffer, const ArrayType& type) = 0;
  /// The same for a buffer that nothing writes meanwhile. It waits, but later work need not wait for it.
  virtual std::vector<double> read_aside(const Buffer& buffer, const ArrayType& type) {
    return read(buffer, type).get();
  }

  /// `replaces` has, for each output, the position of the input whose buffer it takes over, or -1.
  /// The kernel must outlive the task.
  virtual std::unique_ptr<Task> prepare(const kernel::Kernel& kernel, const std::vector<int>& replaces) = 0;
  /// The launches touch no buffer that another of them writes, so they may run side by side.
  virtual void launch(std::span<const Launch> launches, std::span<const Binding> bindings) = 0;
  /// Also tells when the launch ran.
  virtual std::future<Interval> launch_timed(const Launch& one, std::span<const Binding> bindings) = 0;
  std::unique_ptr<Event> mark() { return processor_.mark(); }

 private:
  /// Of a segment that starts its buffer.
  virtual Indexing indexing(const ArrayType& type, const ReferenceElement& element) const = 0;

  Processor& processor_;
  Space space_;
};

}  // namespace opflow
