#include <opflow/scheduler/call_task.hpp>

#include <algorithm>

#include <opflow/scheduler/call.hpp>
#include <opflow/scheduler/plain_order.hpp>

namespace opflow {
namespace {

/// A reduction or a scan repeats an element's value at the points of its other arguments. This gives their
/// domain if they lie along one axis, where no stride can do that.
std::optional<Domain> flat_domain(const Space& space, const TypedCall& call) {
  if (call.callable->kind != Callable::Kind::Reduction && call.callable->kind != Callable::Kind::Scan)
    return {};
  for (const Type& type : call.arguments)
    if (plain_extents(space, type).size() < kernel::domain_axes(*type.domain) + type.shape->rank())
      return type.domain;
  return {};
}

class CallTask : public Task {
 public:
  CallTask(Runtime& runtime, const Program& program, const Instruction& instruction) : runtime_(runtime) {
    CallSite site{.processor = runtime.backend().processor(), .precision = runtime.space().precision};
    const std::optional<Domain> common = flat_domain(runtime.space(), *instruction.call);
    for (std::size_t i = 0; i < instruction.reads.size(); ++i) {
      Type type = instruction.call->arguments[i];
      const ArrayType& stored = program.variables[instruction.reads[i]].type;
      ArrayType seen = stored;
      if (common && type.domain == Domain::element())
        seen.extent = kernel::extent_of(*(type.domain = common));
      site.arguments.push_back({type, plain_extents(runtime.space(), type)});
      arguments_.push_back(passage(stored, seen, true));
    }
    for (const Type& type : instruction.call->results)
      site.results.push_back({type, plain_extents(runtime.space(), type)});
    prepared_ = instruction.call->callable->prepare(site);
    procedures_ = prepared_->procedures();

    for (const int v : instruction.writes)
      results_.push_back(passage(program.variables[v].type, program.variables[v].type, false));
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
      return passage.copies.empty() ? bindings[variable].buffer
                                    : held.emplace_back(runtime_.acquire(passage.bytes)).get();
    };
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      Buffer* const argument = plain(arguments_[i], instruction.reads[i]);
      for (const auto& copy : arguments_[i].copies)
        copy->launch(*bindings[instruction.reads[i]].buffer, 0, *argument);
      plain_arguments_[i] = argument;
    }
    std::ranges::transform(results_, instruction.writes, plain_results_.begin(), plain);
    prepared_->launch(plain_arguments_, plain_results_);
    for (std::size_t i = 0; i < results_.size(); ++i)
      for (const auto& copy : results_[i].copies)
        copy->launch(*plain_results_[i], 0, *bindings[instruction.writes[i]].buffer);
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
        total.bytes += static_cast<double>(passage.bytes) * (passage.copies.empty() ? 1 : 3);
    return total;
  }

 private:
  /// How an argument or a result gets to or from plain order.
  struct Passage {
    std::size_t bytes;
    /// One for each segment with elements; none if it is in plain order as it is.
    std::vector<std::unique_ptr<Converter>> copies = {};
  };

  /// The call may see an array of elements on more points than it is stored at.
  Passage passage(const ArrayType& stored, const ArrayType& seen, bool to_plain) {
    const Space& space = runtime_.space();
    std::vector<Segment> segments = runtime_.backend().segments(stored);
    for (int block = 0; seen != stored && block < space.block_count(); ++block)
      segments[block].indexing.repeat(point_count(seen.extent, space.blocks[block].element));
    const PlainOrder order(space, seen);
    Passage passage{order.size() * size_of(seen.dtype)};
    std::vector<Conversion> outlines = order.outlines(segments, to_plain);
    if (std::ranges::all_of(outlines, [](const Conversion& c) { return c.elements == 0 || c.from == c.to; }))
      return passage;
    for (int block = 0; block < std::ssize(outlines); ++block) {
      if (outlines[block].elements == 0) continue;
      order.complete(outlines[block], block);
      passage.copies.push_back(runtime_.backend().make_converter(std::move(outlines[block])));
      copies_.push_back(passage.copies.back().get());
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
