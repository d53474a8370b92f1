// What the compiler makes and the scheduler runs: instructions that read and write variables.
#pragma once

#include <opflow/core/compile/derived_numbers.hpp>
#include <opflow/core/expr/callable.hpp>
#include <opflow/core/kernel/kernel.hpp>

namespace opflow {

/// Written once, by one instruction, unless it is given.
using Variable = kernel::Array;

/// A Callable with the complete types that it meets.
struct TypedCall {
  std::shared_ptr<const Callable> callable;
  std::vector<Type> arguments;
  std::vector<Type> results;
};

struct Instruction {
  enum class Kind : std::uint8_t {
    Pointwise,
    MatrixBatch,
    FluxBatch,
    Fused,
    Reduction,
    /// Interpolates the one variable that it reads, at points. It writes a component for each of its probes.
    Probes,
    /// The transpose of that: it writes a sparse array from the amplitudes that it reads.
    PointSources,
    HostFunction,
    UserKernel,
    Scan,
    LayerPotential,
    /// Fills the ghosts of the variables that it reads, and writes none.
    Exchange,
    /// Combines all ranks' values of each variable that it reads into the one that it writes.
    GlobalReduction,
    /// Writes them one after another instead.
    Gather,
  };

  struct Probe {
    std::shared_ptr<const kernel::Interpolant> at;
    int component;
  };

  Kind kind = Kind::Pointwise;
  int priority = 0;
  /// Positions among the program's variables, in the order of the kernel's inputs and outputs.
  std::vector<int> reads;
  std::vector<int> writes;
  /// Unless it is a collective, it has one of these five.
  std::shared_ptr<const kernel::Kernel> kernel;
  std::shared_ptr<const HostFunction> function;
  std::shared_ptr<const TypedCall> call;
  std::vector<Probe> probes;
  std::shared_ptr<const std::vector<kernel::Deposit>> deposits;

  /// Positions of the exchanges that bring the ghosts which its kernel reads.
  std::vector<int> exchanges;
  /// For each read: of an exchange, the components that travel; of a global reduction, how values combine.
  std::vector<std::vector<int>> components;
  std::vector<Function> reductions;

  /// Whether all ranks take part in it.
  bool is_collective() const {
    return kind == Kind::Exchange || kind == Kind::GlobalReduction || kind == Kind::Gather;
  }
  /// Whether it returns a future, so that others can run while it does.
  bool is_asynchronous() const { return kind == Kind::HostFunction || is_collective(); }
};

struct Program {
  std::vector<Variable> variables;
  std::vector<Instruction> instructions;
  /// Variables that go to the caller. One may be listed twice.
  std::vector<int> results;
  /// Gives the variables of Source::Number that the caller does not.
  DerivedNumbers derived;

  /// Also declares the caller's numbers that are read only through these.
  void derive(DerivedNumbers numbers);

  /// For each variable, the instruction that writes it, or -1.
  std::vector<int> writers() const;
  /// "a, b, c"
  std::string names(const std::vector<int>& listed) const;
  /// The names of what an instruction makes.
  std::string product_of(const Instruction& instruction) const;
};

std::string to_string(Instruction::Kind kind);
/// The instruction list, with priorities and dependencies, and any lines that `notes` gives.
std::string to_string(const Program& program,
                      const std::function<std::string(const Instruction&)>& notes = {});
/// The dataflow graph in Graphviz's language.
std::string to_dot(const Program& program);

}  // namespace opflow
