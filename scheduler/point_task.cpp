// Probes and point sources are a sparse matrix times a buffer, so one kernel serves any number of them in any
// layout.
#include <opflow/scheduler/point_task.hpp>

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include <opflow/core/base/mapped.hpp>

namespace opflow {
namespace {

/// A GPU has too few rows to hide the wait for memory behind each other, so each asks for several terms at
/// once.
constexpr int kTermsInFlight = 8;

/// The matrix is in compressed rows, and a work-item has one row.
code::Procedure multiply_sparse(DType dtype, int group_size) {
  using code::Memory, code::Term;
  code::Builder code(group_size);
  const Term starts = code.parameter("starts", {DType::Int32, 1, Memory::GlobalReadOnly});
  const Term columns = code.parameter("columns", {DType::Int64, 1, Memory::GlobalReadOnly});
  const Term weights = code.parameter("weights", {dtype, 1, Memory::GlobalReadOnly});
  const Term in = code.parameter("in", {dtype, 1, Memory::GlobalReadOnly});
  const Term out = code.parameter("out", {dtype, 1, Memory::Global});
  const Term rows = code.parameter("rows", {DType::Int32});
  const Term row = code.let("row", code::group_id() * group_size + code::local_id());
  code.when(row < rows, [&] {
    const Term sum = code.variable("sum", code::literal({}, {dtype}));
    const auto add = [&](const Term& i) {
      code.assign(sum, code::multiply_add(weights[i], in[columns[i]], sum));
    };
    code.loop("i", starts[row], code.let("end", starts[row + 1]), 1, add, kTermsInFlight);
    code.assign(out[row], sum);
  });
  return code.finish();
}

/// Rows and columns are positions in buffers.
struct PointWeight {
  std::int64_t row;
  std::int64_t column;
  double value;
};

std::vector<PointWeight> weights_of_probes(const Runtime& runtime, const ArrayType& read,
                                           const std::vector<Instruction::Probe>& probes) {
  const std::vector<Segment> segments = runtime.backend().segments(read);
  const bool is_uniform = read.extent == kernel::Extent::Uniform,
             is_nodal = read.extent == kernel::Extent::Node;
  std::vector<PointWeight> weights;
  for (std::int64_t row = 0; row < std::ssize(probes); ++row) {
    const auto& [at, component] = probes[row];
    if (!at->element) continue;
    const auto [block, slot] = is_uniform ? Space::Slot{} : runtime.space().slot_of(*at->element);
    for (int node = 0; node < std::ssize(at->weights); ++node)
      weights.push_back(
          {row, segments[block].indexing(slot, is_nodal ? node : 0, component), at->weights[node]});
  }
  return weights;
}

std::vector<PointWeight> weights_of_sources(const Runtime& runtime, const ArrayType& written,
                                            const std::vector<kernel::Deposit>& deposits) {
  const Space& space = runtime.space();
  const std::vector<Segment> segments = runtime.backend().segments(written);
  std::vector<std::vector<std::int64_t>> pages(space.block_count());
  for (int block = 0; block < space.block_count(); ++block) pages[block] = space.pages(written, block);
  std::vector<PointWeight> weights;
  for (const auto& [delta, amplitude, component] : deposits) {
    if (!delta->element) continue;
    const auto [block, slot] = space.slot_of(*delta->element);
    for (int node = 0; node < std::ssize(delta->weights); ++node)
      weights.push_back({segments[block].indexing(sparse_slot(pages[block], slot), node, component),
                         amplitude, delta->weights[node]});
  }
  std::ranges::stable_sort(weights, {}, &PointWeight::row);
  return weights;
}

class PointTask : public Task {
 public:
  PointTask(Runtime& runtime, const Program& program, const Instruction& instruction)
      : runtime_(runtime),
        processor_(runtime.backend().processor()),
        instruction_(instruction),
        read_(program.variables[instruction.reads[0]].type),
        written_(program.variables[instruction.writes[0]].type),
        rows_(static_cast<std::int64_t>(runtime.backend().bytes(written_)) / size_of(written_.dtype)),
        group_size_(std::min(processor_.traits().max_group_size, 64)) {}

  int build() override {
    const std::vector<PointWeight> weights =
        instruction_.deposits ? weights_of_sources(runtime_, written_, *instruction_.deposits)
                              : weights_of_probes(runtime_, read_, instruction_.probes);
    std::vector<std::int32_t> starts(rows_ + 1);
    for (const PointWeight& weight : weights) ++starts[weight.row + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    terms_ = static_cast<double>(weights.size());
    starts_ = uploaded(processor_, starts);
    columns_ = uploaded(processor_, mapped(weights, &PointWeight::column));
    weights_ = uploaded(processor_, mapped(weights, &PointWeight::value), read_.dtype);
    kernel_ = processor_.load(multiply_sparse(read_.dtype, group_size_));
    // Some drivers finish compiling at the first launch. One without rows keeps that out of the run.
    run(nullptr, nullptr, 0);
    processor_.mark()->wait();
    return kernel_->was_compiled();
  }

  void launch(const Instruction& instruction, std::span<const Binding> bindings, Half /*half*/) override {
    const auto& [buffer, number] = bindings[instruction.reads[0]];
    const std::shared_ptr<Buffer> stored = buffer ? nullptr : runtime_.upload(read_, {&number, 1});
    run(buffer ? buffer : stored.get(), bindings[instruction.writes[0]].buffer, rows_);
  }

  std::string source() const override { return processor_.source(multiply_sparse(read_.dtype, group_size_)); }
  std::string describe() const override {
    return fmt::format("values {}",
                       instruction_.deposits ? instruction_.deposits->size() : instruction_.probes.size());
  }

  std::optional<kernel::Cost> cost() const override {
    const double each = size_of(read_.dtype);
    return kernel::Cost{
        .bytes = terms_ * (2 * each + size_of(DType::Int64)) + static_cast<double>(rows_) * each,
        .flops = 2 * terms_};
  }

 private:
  void run(const Buffer* in, const Buffer* out, std::int64_t rows) const {
    const std::array<Loaded::Argument, 6> arguments{
        {{starts_.get()}, {columns_.get()}, {weights_.get()}, {in}, {out}, integer_argument(rows)}};
    kernel_->launch({(rows_ + group_size_ - 1) / group_size_, 1, 1}, arguments);
  }

  Runtime& runtime_;
  Processor& processor_;
  const Instruction& instruction_;
  ArrayType read_;
  ArrayType written_;
  /// One for each entry that is written.
  std::int64_t rows_;
  double terms_ = 0;
  int group_size_;
  std::unique_ptr<Buffer> starts_;
  std::unique_ptr<Buffer> columns_;
  std::unique_ptr<Buffer> weights_;
  std::unique_ptr<Loaded> kernel_;
};

}  // namespace

std::unique_ptr<Task> make_point_task(Runtime& runtime, const Program& program,
                                      const Instruction& instruction) {
  return std::make_unique<PointTask>(runtime, program, instruction);
}

}  // namespace opflow
