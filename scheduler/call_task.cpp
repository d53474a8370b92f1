#include <opflow/scheduler/call_task.hpp>

#include <algorithm>

#include <opflow/scheduler/call.hpp>

namespace opflow {
namespace {

class CallTask : public Task {
 public:
  CallTask(Runtime& runtime, const Program& program, const Instruction& instruction) : runtime_(runtime) {
    CallSite site{.processor = runtime.backend().processor(), .precision = runtime.space().precision};
    for (const Type& type : instruction.call->arguments)
      site.arguments.push_back({type, runtime.space().extents(type)});
    for (const Type& type : instruction.call->results)
      site.results.push_back({type, runtime.space().extents(type)});
    prepared_ = instruction.call->callable->prepare(site);
    procedures_ = prepared_->procedures();
    for (const int v : instruction.reads) arguments_.push_back(passage(program.variables[v].type, true));
    for (const int v : instruction.writes) results_.push_back(passage(program.variables[v].type, false));
    plain_arguments_.resize(arguments_.size());
    plain_results_.resize(results_.size());
  }

  int build() override {
    int compiled = 0;
    std::vector<std::unique_ptr<Loaded>> loaded;
    for (const code::Procedure& procedure : procedures_)
      compiled += loaded.emplace_back(runtime_.backend().processor().load(procedure))->was_compiled();
    prepared_->set_up(std::move(loaded));
    for (Converter* copy : copies_) compiled += copy->build();
    return compiled;
  }

  void launch(const Instruction& instruction, std::span<const Binding> bindings, Half /*half*/) override {
    // Taken over, so that an exception too returns its buffers to the pool.
    std::vector<std::shared_ptr<Buffer>> held = std::move(held_);
    const auto plain = [&](const Passage& passage, int variable) {
      return passage.copy ? held.emplace_back(runtime_.acquire(passage.bytes)).get()
                          : bindings[variable].buffer;
    };
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      Buffer* const argument = plain(arguments_[i], instruction.reads[i]);
      if (arguments_[i].copy)
        arguments_[i].copy->launch(*bindings[instruction.reads[i]].buffer, 0, *argument);
      plain_arguments_[i] = argument;
    }
    std::ranges::transform(results_, instruction.writes, plain_results_.begin(), plain);
    prepared_->launch(plain_arguments_, plain_results_);
    for (std::size_t i = 0; i < results_.size(); ++i)
      if (results_[i].copy)
        results_[i].copy->launch(*plain_results_[i], 0, *bindings[instruction.writes[i]].buffer);
    held.clear();
    held_ = std::move(held);
  }

  int kernel_count() const override { return static_cast<int>(procedures_.size() + copies_.size()); }

  std::string source() const override {
    std::string text;
    for (const code::Procedure& procedure : procedures_)
      text += runtime_.backend().processor().source(procedure);
    for (const Converter* copy : copies_) text += copy->source();
    return text;
  }

  std::string describe() const override { return prepared_->describe(); }

  std::optional<kernel::Cost> cost() const override {
    kernel::Cost total{.flops = prepared_->flops()};
    for (const auto* side : {&arguments_, &results_})
      for (const Passage& passage : *side)
        total.bytes += static_cast<double>(passage.bytes) * (passage.copy ? 3 : 1);
    return total;
  }

 private:
  /// How an argument or a result gets to or from plain order.
  struct Passage {
    std::size_t bytes;
    /// Null if it is in plain order as it is.
    std::unique_ptr<Converter> copy = {};
  };

  Passage passage(const ArrayType& type, bool to_plain) {
    Passage passage{runtime_.space().size(type) * size_of(type.dtype)};
    if (Conversion reordering = runtime_.reordering(type, to_plain); reordering.from != reordering.to) {
      passage.copy = runtime_.backend().make_converter(std::move(reordering));
      copies_.push_back(passage.copy.get());
    }
    return passage;
  }

  Runtime& runtime_;
  std::unique_ptr<PreparedCall> prepared_;
  std::vector<code::Procedure> procedures_;
  std::vector<Passage> arguments_;
  std::vector<Passage> results_;
  std::vector<Converter*> copies_;
  // Room for a launch, which then allocates no lists.
  std::vector<const Buffer*> plain_arguments_;
  std::vector<Buffer*> plain_results_;
  std::vector<std::shared_ptr<Buffer>> held_;
};

}  // namespace

std::unique_ptr<Task> make_call_task(Runtime& runtime, const Program& program,
                                     const Instruction& instruction) {
  return std::make_unique<CallTask>(runtime, program, instruction);
}

}  // namespace opflow
