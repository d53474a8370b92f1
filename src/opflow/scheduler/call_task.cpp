#include <opflow/scheduler/call_task.hpp>

#include <opflow/scheduler/call.hpp>

namespace opflow {
namespace {

PlainArray plain_array(const Type& type, const Space& space) {
  const Domain& domain = *type.domain;
  const std::int64_t elements = space.mesh.element_count(), faces = space.element.faces;
  const std::int64_t places = points(kernel::extent_of(domain), space.element);
  PlainArray plain{type};
  switch (domain.kind) {
    case Domain::Kind::Scalar: break;
    case Domain::Kind::Points: plain.extents = {domain.count}; break;
    case Domain::Kind::Element: plain.extents = {elements}; break;
    case Domain::Kind::Volume: plain.extents = {elements, places}; break;
    default: plain.extents = {elements, faces, places / faces};
  }
  plain.extents.insert(plain.extents.end(), type.shape->extents.begin(), type.shape->extents.end());
  return plain;
}

class CallTask : public Task {
 public:
  CallTask(Runtime& runtime, const Program& program, const Instruction& instruction) : runtime_(runtime) {
    CallSite site{.processor = runtime.backend().processor(), .precision = runtime.space().precision};
    for (const Type& type : instruction.call->arguments)
      site.arguments.push_back(plain_array(type, runtime.space()));
    for (const Type& type : instruction.call->results)
      site.results.push_back(plain_array(type, runtime.space()));
    prepared_ = instruction.call->callable->prepare(site);
    procedures_ = prepared_->procedures();
    for (const int v : instruction.reads) arguments_.push_back(passage(program.variables[v].type, true));
    for (const int v : instruction.writes) results_.push_back(passage(program.variables[v].type, false));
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
    std::vector<std::shared_ptr<Buffer>> held;
    const auto plain = [&](const Passage& passage, int variable) {
      return passage.copy ? held.emplace_back(runtime_.acquire(passage.bytes)).get()
                          : bindings[variable].buffer;
    };
    std::vector<const Buffer*> arguments;
    std::vector<Buffer*> results;
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      arguments.push_back(plain(arguments_[i], instruction.reads[i]));
      arguments_[i].run(bindings[instruction.reads[i]].buffer, arguments[i]);
    }
    results.reserve(results_.size());
    for (std::size_t i = 0; i < results_.size(); ++i)
      results.push_back(plain(results_[i], instruction.writes[i]));
    prepared_->launch(arguments, results);
    for (std::size_t i = 0; i < results_.size(); ++i)
      results_[i].run(results[i], bindings[instruction.writes[i]].buffer);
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
};

}  // namespace

std::unique_ptr<Task> make_call_task(Runtime& runtime, const Program& program,
                                     const Instruction& instruction) {
  return std::make_unique<CallTask>(runtime, program, instruction);
}

}  // namespace opflow
