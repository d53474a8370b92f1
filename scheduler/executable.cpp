#include <opflow/scheduler/executable.hpp>

#include <algorithm>
#include <numeric>
#include <unordered_set>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/stopwatch.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/scheduler/call_task.hpp>
#include <opflow/scheduler/halo_exchange.hpp>
#include <opflow/scheduler/interpreted_task.hpp>
#include <opflow/scheduler/plain_order.hpp>
#include <opflow/scheduler/point_task.hpp>
#include <opflow/scheduler/recorder.hpp>

namespace opflow {
namespace {

kernel::Cost cost_on(const Space& space, const kernel::Kernel& whole, Half half) {
  kernel::Cost total;
  for (const auto& [kernel, block, ranges] : split_by_group(whole, space)) {
    std::int64_t elements = 0;
    for (const ElementRange& range : ranges) elements += range.is_in(half) ? range.end - range.first : 0;
    if (kernel.only_at) elements = std::min(elements, std::ssize(*kernel.only_at));
    total += cost(kernel, space.blocks[block].element, elements);
  }
  return total;
}

std::string describe_counts(const Space& space, const kernel::Kernel& whole) {
  const std::vector<GroupedKernel> variants = split_by_group(whole, space);
  std::string text;
  for (const auto& [kernel, block, ranges] : variants) {
    const ReferenceElement& element = space.blocks[block].element;
    const bool is_split = std::ranges::count(variants, block, &GroupedKernel::block) > 1,
               names_shape =
                   space.block_count() > 1 && whole.extent != kernel::Extent::Uniform && !whole.elements;
    if (is_split || names_shape)
      text += fmt::format("on {}{}:\n",
                          !is_split          ? ""
                          : ranges[0].curved ? "curved "
                                             : "straight ",
                          names_shape ? element.shape.plural() : "elements");
    text += to_string(counts(kernel, element));
  }
  return text;
}

}  // namespace

Executable::Executable(Program program, std::shared_ptr<Runtime> runtime, bool seldom)
    : runtime_(std::move(runtime)), program_(std::move(program)) {
  if (seldom && runtime_->interpreter())
    if (const std::int64_t runs = affordable_runs(program_, runtime_->space()); runs > 0)
      runs_to_interpret_ = runs;

  // Ties are broken by size per element, which is the same on any part of a mesh and any backend.
  std::vector<std::size_t> per_element, bytes;
  for (const Variable& variable : program_.variables) {
    const ArrayType& type = variable.type;
    std::size_t points = 0;
    for (const Space::Block& block : runtime_->space().blocks)
      points += type.extent == kernel::Extent::Uniform || type.support
                    ? 0
                    : point_count(type.extent, block.element);
    per_element.push_back(points * type.components * size_of(type.dtype));
    bytes.push_back(runtime_->backend().bytes(variable.type));
  }
  const Stopwatch stopwatch;
  schedule_ = make_schedule(program_, per_element);
  plan_ = plan_memory(program_, schedule_, bytes);
  runtime_->counts().schedule_seconds += stopwatch.seconds();
  record_batches();
}

Task* Executable::task_for(int number) {
  const Instruction& instruction = program_.instructions[number];
  const std::vector<int>& replaces = plan_.replaces[number];
  const void* const work =
      instruction.kernel ? static_cast<const void*>(instruction.kernel.get()) : &instruction;
  Task*& task = prepared_[{work, replaces, is_interpreted(instruction)}];
  if (task) return task;
  if (is_interpreted(instruction))
    tasks_.push_back(
        make_interpreted_task(runtime_->backend(), *runtime_->interpreter(), program_, *instruction.kernel));
  else if (instruction.kernel)
    tasks_.push_back(runtime_->backend().prepare(*instruction.kernel, replaces));
  else if (instruction.call)
    tasks_.push_back(make_call_task(*runtime_, program_, instruction));
  else if (instruction.is_collective())
    tasks_.push_back(runtime_->halo_exchange().prepare(program_, instruction));
  else
    tasks_.push_back(make_point_task(*runtime_, program_, instruction));
  return task = tasks_.back().get();
}

void Executable::record_half(const Step& step, Task* task) {
  const bool is_early = step.action == Step::Action::Launch || step.action == Step::Action::Interior;
  const Launch launch{task, &program_.instructions[step.instruction], is_early ? Half::Early : Half::Late};
  batches_.push_back({{launch}, &step});
  kernel_count_ += step.action == Step::Action::Interior ? 1 : task->kernel_count();
}

void Executable::record_batches() {
  // By buffer, the number of batches there were when it was last read or written.
  std::vector<std::size_t> read_in(plan_.bytes.size()), written_in(plan_.bytes.size());
  const auto any_in_last_batch = [&](const std::vector<int>& variables,
                                     const std::vector<std::size_t>& used_in) {
    return std::ranges::any_of(variables, [&](int v) {
      return plan_.buffer[v] >= 0 && used_in[plan_.buffer[v]] == batches_.size();
    });
  };

  for (const Step& step : schedule_) {
    const Instruction& instruction = program_.instructions[step.instruction];
    if (instruction.kind == Instruction::Kind::HostFunction) {
      batches_.push_back({{}, &step});
      continue;
    }
    Task* const task = task_for(step.instruction);
    if (instruction.is_collective() || step.action != Step::Action::Launch) {
      record_half(step, task);
      continue;
    }
    if (batches_.empty() || batches_.back().step || any_in_last_batch(instruction.reads, written_in) ||
        any_in_last_batch(instruction.writes, written_in) || any_in_last_batch(instruction.writes, read_in))
      batches_.emplace_back();
    for (const int v : instruction.reads)
      if (plan_.buffer[v] >= 0) read_in[plan_.buffer[v]] = batches_.size();
    for (const int v : instruction.writes) written_in[plan_.buffer[v]] = batches_.size();

    batches_.back().launches.push_back({task, &instruction});
    kernel_count_ += task->kernel_count();
  }
}

std::string Executable::describe_instructions() const {
  std::map<const Instruction*, std::string> notes;
  for (const Batch& batch : batches_)
    for (const auto& [task, instruction, half] : batch.launches)
      if (half != Half::Late) notes[instruction] = task->describe();
  return to_string(program_, [&](const Instruction& instruction) {
    return instruction.kernel ? describe_counts(runtime_->space(), *instruction.kernel) : notes[&instruction];
  });
}

std::string Executable::source() const {
  std::string text;
  std::unordered_set<std::string> seen;
  for (const auto& task : tasks_)
    if (const auto [source, is_new] = seen.insert(task->source()); is_new && !source->empty())
      text += *source + "\n";
  return text;
}

std::size_t Executable::peak_bytes() const {
  std::size_t total = std::reduce(plan_.bytes.begin(), plan_.bytes.end());
  for (const Variable& variable : program_.variables)
    if (is_given(variable.source) && variable.source != kernel::Source::Number)
      total += runtime_->backend().bytes(variable.type);
  return total;
}

void Executable::stop_interpreting() {
  const Stopwatch stopwatch;
  runs_to_interpret_.reset();

  batches_.clear();
  kernel_count_ = 0;
  record_batches();
  build();
  runtime_->counts().compile_seconds += stopwatch.seconds();
}

void Executable::build() {
  runtime_->require(peak_bytes(), plan_.bytes.empty() ? 0 : std::ranges::max(plan_.bytes));
  if (tasks_.empty()) return;
  const ProfileSpan span("build kernels");
  for (; built_ < tasks_.size(); ++built_) runtime_->counts().builds += tasks_[built_]->build();
}

std::future<std::vector<double>> Executable::start(const Instruction& call,
                                                   std::span<const Binding> bindings) const {
  std::vector<std::pair<PlainOrder, std::future<std::vector<double>>>> reads;
  reads.reserve(call.reads.size());
  for (const int v : call.reads) {
    const ArrayType& type = program_.variables[v].type;
    reads.emplace_back(PlainOrder(runtime_->space(), type),
                       runtime_->backend().read(*bindings[v].buffer, type));
  }
  const PlainOrder written(runtime_->space(), program_.variables[call.writes[0]].type);
  return std::async(std::launch::async,
                    [function = call.function, reads = std::move(reads), written]() mutable {
                      std::vector<std::vector<double>> arguments;
                      arguments.reserve(reads.size());
                      for (auto& [order, read] : reads) arguments.push_back(order.from_padded(read.get()));
                      std::vector<double> result(written.size());
                      const ProfileSpan span("host function");
                      function->body(arguments, result);
                      return written.to_padded(std::move(result));
                    });
}

/// One by one, even where they could run side by side, so that each has a time of its own.
void Executable::launch_timed(std::span<const Launch> launches, std::span<const Binding> bindings,
                              const std::shared_ptr<Recorder>& recorder) {
  if (std::exchange(rows_of_, recorder).lock() != recorder) rows_.clear();
  const Space& space = runtime_->space();
  for (const Launch& launch : launches) {
    const auto [row, is_new] = rows_.try_emplace({launch.instruction, launch.half});
    if (is_new)
      row->second = recorder->row(
          program_, static_cast<int>(launch.instruction - program_.instructions.data()), launch.half,
          launch.instruction->kernel ? cost_on(space, *launch.instruction->kernel, launch.half)
                                     : *launch.task->cost());
    Backend& clock = is_interpreted(*launch.instruction) ? *runtime_->interpreter() : runtime_->backend();
    recorder->add_launch(row->second, runtime_->backend(), clock.launch_timed(launch, bindings));
  }
}

void Executable::replay(std::span<const Binding> bindings) {
  Backend& backend = runtime_->backend();
  const std::shared_ptr<Recorder> recorder = Recorder::active();
  std::map<int, std::future<std::vector<double>>> futures;
  for (const auto& [launches, step] : batches_) {
    if (!launches.empty()) {
      if (launches[0].half == Half::Late) launches[0].task->await();
      recorder ? launch_timed(launches, bindings, recorder) : backend.launch(launches, bindings);
    } else if (const Instruction& call = program_.instructions[step->instruction];
               step->action == Step::Action::Launch) {
      futures[step->instruction] = start(call, bindings);
    } else {
      const int result = call.writes[0];
      backend.write(*bindings[result].buffer, program_.variables[result].type,
                    futures[step->instruction].get());
    }
  }
}

std::vector<std::shared_ptr<Buffer>> Executable::run(std::vector<Binding> bindings) try {
  if (runs_to_interpret_ && (*runs_to_interpret_)-- == 0) stop_interpreting();
  std::vector<std::shared_ptr<Buffer>> buffers(plan_.bytes.size());
  std::ranges::transform(plan_.bytes, buffers.begin(),
                         [&](std::size_t bytes) { return runtime_->acquire(bytes); });
  for (std::size_t v = 0; v < bindings.size(); ++v)
    if (plan_.buffer[v] >= 0) bindings[v].buffer = buffers[plan_.buffer[v]].get();

  replay(bindings);
  runtime_->counts().launches += kernel_count_;

  std::vector<std::shared_ptr<Buffer>> results;
  results.reserve(program_.results.size());
  for (const int v : program_.results)
    results.push_back(plan_.buffer[v] < 0 ? nullptr : buffers[plan_.buffer[v]]);
  return results;
} catch (...) {
  interrupt(runtime_->space().ranks, std::current_exception());
  throw;
}

}  // namespace opflow
