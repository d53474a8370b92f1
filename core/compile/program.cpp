#include <opflow/core/compile/program.hpp>

#include <iomanip>
#include <set>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {
namespace {

/// "4 products, 12 traces, 96 operations"
std::string summary(const kernel::Kernel& kernel) {
  int products = 0, traces = 0, operations = 0;
  for (const kernel::Id id : kernel.graph.cone(kernel.roots())) {
    products += static_cast<int>(
        kernel.graph[id].kind == kernel::Kind::Product ? kernel.graph[id].operands.size() : 0);
    traces += kernel.graph[id].is_trace();
    operations += kernel.graph[id].is_pointwise();
  }
  return fmt::format("matrix products {}, traces {}, pointwise operations {}", products, traces, operations);
}

std::string priority_of(const Instruction& instruction) {
  return instruction.is_collective() ? "top priority" : fmt::format("priority {}", instruction.priority);
}

std::string dot_string(const std::string& text) { return (std::ostringstream() << std::quoted(text)).str(); }

}  // namespace

void Program::derive(DerivedNumbers numbers) {
  derived = std::move(numbers);
  std::set<std::string> declared;
  for (const Variable& variable : variables)
    if (variable.source == kernel::Source::Number) declared.insert(variable.name);
  for (const kernel::Array& input : derived.inputs())
    if (!declared.contains(input.name)) variables.push_back(input);
}

std::vector<int> Program::writers() const {
  std::vector<int> writer(variables.size(), -1);
  for (int i = 0; i < std::ssize(instructions); ++i)
    for (const int variable : instructions[i].writes) writer[variable] = i;
  return writer;
}

std::string Program::names(const std::vector<int>& listed) const {
  std::string text;
  for (const int variable : listed) text += (text.empty() ? "" : ", ") + variables[variable].name;
  return text;
}

std::string Program::product_of(const Instruction& instruction) const {
  return instruction.kind == Instruction::Kind::Exchange ? "ghosts of " + names(instruction.reads)
                                                         : names(instruction.writes);
}

std::string to_string(Instruction::Kind kind) {
  switch (kind) {
    case Instruction::Kind::Pointwise: return "pointwise";
    case Instruction::Kind::MatrixBatch: return "matrix batch";
    case Instruction::Kind::FluxBatch: return "flux batch";
    case Instruction::Kind::Fused: return "fused element kernel";
    case Instruction::Kind::Reduction: return "reduction";
    case Instruction::Kind::Probes: return "probes";
    case Instruction::Kind::PointSources: return "point sources";
    case Instruction::Kind::HostFunction: return "host function";
    case Instruction::Kind::UserKernel: return "user kernel";
    case Instruction::Kind::Scan: return "scan";
    case Instruction::Kind::LayerPotential: return "layer potential";
    case Instruction::Kind::Exchange: return "exchange";
    case Instruction::Kind::GlobalReduction: return "global reduction";
    case Instruction::Kind::Gather: return "gather";
  }
  unreachable();
}

std::string to_string(const Program& program, const std::function<std::string(const Instruction&)>& notes) {
  const std::vector<int> writer = program.writers();
  std::string text;
  for (std::size_t i = 0; i < program.instructions.size(); ++i) {
    const Instruction& instruction = program.instructions[i];
    std::set<int> after(instruction.exchanges.begin(), instruction.exchanges.end());
    for (const int variable : instruction.reads)
      if (writer[variable] >= 0) after.insert(writer[variable]);
    text += fmt::format("#{} {}, {}", i, to_string(instruction.kind), priority_of(instruction));
    if (!after.empty()) text += fmt::format(", after #{}", fmt::join(after, " #"));
    text += fmt::format("\n    {} <- {}\n", program.product_of(instruction),
                        instruction.reads.empty() ? "constants" : program.names(instruction.reads));
    if (instruction.kernel) text += fmt::format("    {}\n", summary(*instruction.kernel));
    std::istringstream lines(notes ? notes(instruction) : "");
    for (std::string line; std::getline(lines, line);) text += fmt::format("    {}\n", line);
  }
  return text;
}

std::string to_dot(const Program& program) {
  const std::set<int> results(program.results.begin(), program.results.end());
  std::string text = "digraph program {\n";
  for (int v = 0; v < std::ssize(program.variables); ++v)
    text += fmt::format("  v{} [label={}, shape={}];\n", v, dot_string(program.variables[v].name),
                        results.contains(v) ? "doubleoctagon" : "ellipse");
  for (std::size_t i = 0; i < program.instructions.size(); ++i) {
    const Instruction& instruction = program.instructions[i];
    text += fmt::format("  i{0} [label=\"#{0} {1}\\n{2}\", shape=box];\n", i, to_string(instruction.kind),
                        priority_of(instruction));
    for (const int exchange : instruction.exchanges)
      text += fmt::format("  i{} -> i{} [style=dashed];\n", exchange, i);
    for (const int v : instruction.reads) text += fmt::format("  v{} -> i{};\n", v, i);
    for (const int v : instruction.writes) text += fmt::format("  i{} -> v{};\n", i, v);
  }
  return text + "}\n";
}

}  // namespace opflow
