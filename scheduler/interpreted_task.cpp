#include <opflow/scheduler/interpreted_task.hpp>

#include <opflow/core/mesh/blocks.hpp>

namespace opflow {
namespace {

/// On all ranks together.
kernel::Cost total_cost(const kernel::Kernel& kernel, const Space& space) {
  if (kernel.extent == kernel::Extent::Uniform || kernel.elements)
    return cost(kernel, space.blocks[0].element, std::max(kernel.elements, 1));
  kernel::Cost total;
  for (int b = 0; const ElementBlock& block : space.mesh->blocks()) {
    const ReferenceElement& element = space.blocks[b].element;
    total += cost(kernel.for_group(b++, block.any_curved, element), element, block.total);
  }
  return total;
}

void copy_array(const ArrayType& type, const Backend& from, const Buffer& source, const Backend& to,
                Buffer& target, bool with_ghosts) {
  std::vector<std::byte> given(from.bytes(type)), wanted(to.bytes(type));
  from.processor().read(source, 0, given);
  const std::vector<Segment> here = from.segments(type), there = to.segments(type);
  for (int b = 0; b < std::ssize(here); ++b)
    convert(
        {here[b].indexing, there[b].indexing, with_ghosts ? from.space().slots(type, b) : here[b].elements},
        given.data(), wanted.data());
  to.processor().write(target, 0, wanted);
}

class InterpretedTask : public Task {
 public:
  InterpretedTask(Backend& device, Backend& interpreter, const Program& program, const kernel::Kernel& kernel)
      : device_(device),
        interpreter_(interpreter),
        program_(program),
        task_(interpreter.prepare(kernel, {})) {}

  void launch(const Instruction& instruction, std::span<const Binding> bindings, Half half) override {
    if (half == Half::Early) return;  // Too little work to hide a message behind.
    std::vector<Binding> copies(bindings.begin(), bindings.end());
    std::vector<std::unique_ptr<Buffer>> held;
    const auto copy_of = [&](int v) -> Buffer& {
      held.push_back(interpreter_.processor().allocate(interpreter_.bytes(type_of(v))));
      return *(copies[v].buffer = held.back().get());
    };
    for (const int v : instruction.reads)
      if (bindings[v].buffer)
        copy_array(type_of(v), device_, *bindings[v].buffer, interpreter_, copy_of(v), true);
    for (const int v : instruction.writes) copy_of(v);
    task_->launch(instruction, copies, Half::Both);
    for (const int v : instruction.writes)
      copy_array(type_of(v), interpreter_, *copies[v].buffer, device_, *bindings[v].buffer, false);
  }

 private:
  const ArrayType& type_of(int variable) const { return program_.variables[variable].type; }

  Backend& device_;
  Backend& interpreter_;
  const Program& program_;
  std::unique_ptr<Task> task_;
};

}  // namespace

std::int64_t affordable_runs(const Program& program, const Space& space) {
  // Roughly what the interpreter takes on one core. The smallest kernel takes 0.3 s to build, and to find it
  // in a cache takes a hundredth of that, so the budget lies between the two.
  constexpr double kBudget = 0.05, kFlop = 1e-9, kByte = 1e-9, kLaunch = 1e-4;
  double seconds = 0;
  for (const Instruction& instruction : program.instructions)
    if (instruction.kernel) {
      const auto [bytes, flops] = total_cost(*instruction.kernel, space);
      seconds += kLaunch + kByte * bytes + kFlop * flops;
    }
  return seconds > 0 ? static_cast<std::int64_t>(kBudget / seconds) : 0;
}

std::unique_ptr<Task> make_interpreted_task(Backend& device, Backend& interpreter, const Program& program,
                                            const kernel::Kernel& kernel) {
  return std::make_unique<InterpretedTask>(device, interpreter, program, kernel);
}

}  // namespace opflow
