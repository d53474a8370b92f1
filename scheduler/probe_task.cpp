// Probes are a sparse matrix times a buffer, so one kernel serves any number of them in any layout.
#include <opflow/scheduler/probe_task.hpp>

#include <algorithm>

#include <fmt/format.h>

namespace opflow {
namespace {

/// The matrix is in compressed rows, and a work-item has one row.
code::Procedure multiply_sparse(DType dtype, int group_size) {
  using code::Memory, code::Term;
  code::Builder code(group_size);
  const Term starts = code.parameter("starts", {DType::Int64, 1, Memory::GlobalReadOnly});
  const Term columns = code.parameter("columns", {DType::Int64, 1, Memory::GlobalReadOnly});
  const Term weights = code.parameter("weights", {dtype, 1, Memory::GlobalReadOnly});
  const Term in = code.parameter("in", {dtype, 1, Memory::GlobalReadOnly});
  const Term out = code.parameter("out", {dtype, 1, Memory::Global});
  const Term rows = code.parameter("rows", {DType::Int32});
  const Term row = code.let("row", code::group_id() * group_size + code::local_id());
  code.when(row < rows, [&] {
    const Term sum = code.variable("sum", code::literal({}, {dtype}));
    code.loop("i", starts[row], code.let("end", starts[row + 1]), 1,
              [&](const Term& i) { code.assign(sum, code::multiply_add(weights[i], in[columns[i]], sum)); });
    code.assign(out[row], sum);
  });
  return code.finish();
}

class ProbeTask : public Task {
 public:
  ProbeTask(Runtime& runtime, const Program& program, const Instruction& instruction)
      : runtime_(runtime),
        processor_(runtime.backend().processor()),
        probes_(instruction.probes),
        type_(program.variables[instruction.reads[0]].type),
        group_size_(std::min(processor_.traits().max_group_size, 64)) {}

  int build() override {
    const std::vector<Segment> segments = runtime_.backend().segments(type_);
    const bool is_uniform = type_.extent == kernel::Extent::Uniform,
               is_nodal = type_.extent == kernel::Extent::Node;
    std::vector<std::int64_t> starts{0}, columns;
    std::vector<double> weights;
    for (const auto& [at, component] : probes_) {
      for (int node = 0; at->element && node < std::ssize(at->weights); ++node) {
        const auto [block, slot] = is_uniform ? Space::Slot{} : runtime_.space().slot_of(*at->element);
        columns.push_back(segments[block].indexing(slot, is_nodal ? node : 0, component));
        weights.push_back(at->weights[node]);
      }
      starts.push_back(std::ssize(columns));
    }
    starts_ = uploaded(processor_, starts);
    columns_ = uploaded(processor_, columns);
    weights_ = uploaded(processor_, weights, type_.dtype);
    kernel_ = processor_.load(multiply_sparse(type_.dtype, group_size_));
    // Some drivers finish compiling at the first launch. One without rows keeps that out of the run.
    run(nullptr, nullptr, 0);
    processor_.mark()->wait();
    return kernel_->was_compiled();
  }

  void launch(const Instruction& instruction, std::span<const Binding> bindings, Half /*half*/) override {
    const auto& [buffer, number] = bindings[instruction.reads[0]];
    const std::shared_ptr<Buffer> stored = buffer ? nullptr : runtime_.upload(type_, {&number, 1});
    run(buffer ? buffer : stored.get(), bindings[instruction.writes[0]].buffer, std::ssize(probes_));
  }

  std::string source() const override { return processor_.source(multiply_sparse(type_.dtype, group_size_)); }
  std::string describe() const override { return fmt::format("values {}", probes_.size()); }

  std::optional<kernel::Cost> cost() const override {
    double terms = 0;
    for (const auto& [at, component] : probes_) terms += static_cast<double>(at->weights.size());
    return kernel::Cost{.bytes = terms * (2 * size_of(type_.dtype) + size_of(DType::Int64)),
                        .flops = 2 * terms};
  }

 private:
  void run(const Buffer* in, const Buffer* out, std::int64_t rows) const {
    const std::array<Loaded::Argument, 6> arguments{
        {{starts_.get()}, {columns_.get()}, {weights_.get()}, {in}, {out}, integer_argument(rows)}};
    kernel_->launch({(std::ssize(probes_) + group_size_ - 1) / group_size_, 1, 1}, arguments);
  }

  Runtime& runtime_;
  Processor& processor_;
  const std::vector<Instruction::Probe>& probes_;
  ArrayType type_;
  int group_size_;
  std::unique_ptr<Buffer> starts_;
  std::unique_ptr<Buffer> columns_;
  std::unique_ptr<Buffer> weights_;
  std::unique_ptr<Loaded> kernel_;
};

}  // namespace

std::unique_ptr<Task> make_probe_task(Runtime& runtime, const Program& program,
                                      const Instruction& instruction) {
  return std::make_unique<ProbeTask>(runtime, program, instruction);
}

}  // namespace opflow
