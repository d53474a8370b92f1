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
    const auto load = [&](const code::Procedure& procedure) {
      std::unique_ptr<Loaded> loaded = runtime_.backend().processor().load(procedure);
      compiled += loaded->was_compiled();
      return loaded;
    };
    std::vector<std::unique_ptr<Loaded>> own;
    own.reserve(procedures_.size());
    for (const code::Procedure& procedure : procedures_) own.push_back(load(procedure));
    prepared_->set_up(std::move(own));
    for (auto* side : {&arguments_, &results_})
      for (Passage& passage : *side)
        if (passage.copy) passage.loaded = load(passage.copy->procedure);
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
      plain_arguments_[i] = plain(arguments_[i], instruction.reads[i]);
      arguments_[i].run(bindings[instruction.reads[i]].buffer, plain_arguments_[i]);
    }
    std::ranges::transform(results_, instruction.writes, plain_results_.begin(), plain);
    prepared_->launch(plain_arguments_, plain_results_);
    for (std::size_t i = 0; i < results_.size(); ++i)
      results_[i].run(plain_results_[i], bindings[instruction.writes[i]].buffer);
    held.clear();
    held_ = std::move(held);
  }

  int kernel_count() const override { return static_cast<int>(all_procedures().size()); }

  std::string source() const override {
    std::string text;
    for (const code::Procedure* procedure : all_procedures())
      text += runtime_.backend().processor().source(*procedure);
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
    std::optional<Reordering> copy;
    std::unique_ptr<Loaded> loaded;

    void run(const Buffer* from, const Buffer* to) const {
      if (!copy) return;
      const std::array<Loaded::Argument, 3> arguments{{{from}, {to}, {nullptr, {.integer = copy->elements}}}};
      loaded->launch({copy->groups, 1, 1}, arguments);
    }
  };

  Passage passage(const ArrayType& type, bool to_plain) const {
    return {runtime_.space().size(type) * size_of(type.dtype), runtime_.backend().reordering(type, to_plain)};
  }

  std::vector<const code::Procedure*> all_procedures() const {
    std::vector<const code::Procedure*> all;
    all.reserve(procedures_.size());
    for (const code::Procedure& procedure : procedures_) all.push_back(&procedure);
    for (const auto* side : {&arguments_, &results_})
      for (const Passage& passage : *side)
        if (passage.copy) all.push_back(&passage.copy->procedure);
    return all;
  }

  Runtime& runtime_;
  std::unique_ptr<PreparedCall> prepared_;
  std::vector<code::Procedure> procedures_;
  std::vector<Passage> arguments_;
  std::vector<Passage> results_;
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
