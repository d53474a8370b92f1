#pragma once

#include <opflow/scheduler/memory_plan.hpp>
#include <opflow/scheduler/profile.hpp>
#include <opflow/scheduler/runtime.hpp>

namespace opflow {

/// A program with its order and its buffer reuse recorded. Every run replays them, with buffers from
/// the pool, so that only the first one allocates.
class Executable {
 public:
  /// For `seldom`, see CompileOptions.
  Executable(Program program, std::shared_ptr<Runtime> runtime, bool seldom = false);

  const Program& program() const { return program_; }
  std::string describe_schedule() const { return to_string(program_, schedule_, plan_); }
  /// The instruction list, with the counts of each kernel, and what each Callable and exchange says of
  /// itself.
  std::string describe_instructions() const;
  /// Each distinct kernel once.
  std::string source() const;
  int kernel_count() const { return kernel_count_; }
  /// Of given variables, temporaries and results together.
  std::size_t peak_bytes() const;

  /// Compiles the kernels. Must precede run(). Throws an InputError if the device is too small for a run.
  void build();
  /// `bindings` is by variable, with the given ones filled in. Returns a buffer for each result, or null
  /// for one that is a given variable. The device may still be at work. One thread at a time.
  std::vector<std::shared_ptr<Buffer>> run(std::vector<Binding> bindings);

 private:
  /// Consecutive launches that do not disturb one another, or else one step of a host function, or one half.
  struct Batch {
    std::vector<Launch> launches;
    const Step* step = nullptr;
  };

  bool is_interpreted(const Instruction& instruction) const {
    return instruction.kernel && runs_to_interpret_;
  }
  void stop_interpreting();
  void record_batches();
  void record_half(const Step& step, Task* task);
  Task* task_for(int number);
  void replay(std::span<const Binding> bindings);
  void launch_timed(std::span<const Launch> launches, std::span<const Binding> bindings,
                    const std::shared_ptr<Recorder>& recorder);
  std::future<std::vector<double>> start(const Instruction& call, std::span<const Binding> bindings) const;

  std::shared_ptr<Runtime> runtime_;
  Program program_;
  Schedule schedule_;
  MemoryPlan plan_;
  /// Unset once the device runs the kernels.
  std::optional<std::int64_t> runs_to_interpret_;
  std::vector<std::unique_ptr<Task>> tasks_;
  /// So many of them, from the first on.
  std::size_t built_ = 0;

  /// By what they run, the inputs that it overwrites, and whether it is interpreted.
  std::map<std::tuple<const void*, std::vector<int>, bool>, Task*> prepared_;
  std::vector<Batch> batches_;
  int kernel_count_ = 0;
  /// By instruction and half: its row in the recorder that saw the last profiled run.
  std::map<std::pair<const Instruction*, Half>, int> rows_;
  std::weak_ptr<Recorder> rows_of_;
};

}  // namespace opflow
