// The last pass, on several ranks only. All ranks compile the same program, so their collectives pair up.
#include <algorithm>
#include <climits>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/compile/passes.hpp>
#include <opflow/core/expr/language.hpp>

namespace opflow {
namespace {

/// Above any that a user can give: the sooner a message starts, the more work hides it.
constexpr int kUrgent = INT_MAX;

/// By variable: the components that are read across faces.
using FaceReads = std::map<int, std::set<int>>;

void add_face_reads(const Instruction& instruction, FaceReads& reads) {
  if (!instruction.kernel) return;
  const kernel::Graph& graph = instruction.kernel->graph;
  for (const Id id : graph.cone(instruction.kernel->roots())) {
    if (graph[id].kind != Kind::Exterior) continue;
    const Value& part = graph[graph[id].operands[0]];
    if (part.extent != Extent::Uniform)
      reads[instruction.reads[graph[part.operands[0]].index]].insert(part.index);
  }
}

void add_to_exchange(Instruction& exchange, int variable, const std::set<int>& components) {
  exchange.reads.push_back(variable);
  exchange.components.emplace_back(components.begin(), components.end());
}

bool is_constant(const Variable& variable) {
  return variable.source == Source::Mesh || variable.source == Source::Hoisted;
}

void check_host_function(const Program& program, const Instruction& call) {
  const auto is_on_mesh = [&](int v) {
    return program.variables[v].type.extent != Extent::Uniform && program.variables[v].type.elements == 0;
  };
  if (std::ranges::none_of(call.reads, is_on_mesh) || is_on_mesh(call.writes[0])) return;
  throw InputError(
      complaint(fmt::format("host function '{}'", call.function->name),
                "it sees only this rank's elements, but its result must be the same on all ranks",
                "let it give a value for each element, and reduce that with sum or maximum"));
}

class Communication {
 public:
  /// With `exchanges_constants`, arrays of the mesh are exchanged like any other.
  Communication(Program& program, bool exchanges_constants) : program_(program) {
    for (const Instruction& instruction : program.instructions) add_face_reads(instruction, face_reads_);
    for (const auto& [v, components] : face_reads_)
      if (!exchanges_constants && is_constant(program.variables[v])) constants_[v] = components;

    for (Instruction& instruction : std::exchange(program.instructions, {})) {
      if (instruction.function) check_host_function(program, instruction);
      exchange_for(instruction);
      Instruction reduction = split_off_reductions(instruction);
      program.instructions.push_back(std::move(instruction));
      if (!reduction.reads.empty()) program.instructions.push_back(std::move(reduction));
    }
  }

  /// Those that have been left without an exchange.
  const FaceReads& constants() const { return constants_; }

 private:
  /// One exchange brings all that the instruction is the first to read, with what later ones read of that.
  void exchange_for(Instruction& instruction) {
    FaceReads reads;
    add_face_reads(instruction, reads);
    Instruction exchange{Instruction::Kind::Exchange, kUrgent};
    std::set<int> awaited;
    for (const auto& [v, components] : reads) {
      if (constants_.contains(v)) continue;
      const auto [known, is_new] = exchanges_.emplace(v, program_.instructions.size());
      if (is_new) add_to_exchange(exchange, v, face_reads_.at(v));
      awaited.insert(known->second);
    }
    instruction.exchanges.assign(awaited.begin(), awaited.end());
    if (!exchange.reads.empty()) program_.instructions.push_back(std::move(exchange));
  }

  /// Lets the instruction write this rank's shares, and gives the instruction that combines them.
  Instruction split_off_reductions(Instruction& instruction) {
    Instruction global{Instruction::Kind::GlobalReduction, kUrgent};
    if (!instruction.kernel || instruction.kernel->elements != 0) return global;
    for (std::size_t out = 0; out < instruction.writes.size(); ++out) {
      const std::optional<Function> how = instruction.kernel->outputs[out].reduction;
      if (!how) continue;
      Variable share = program_.variables[instruction.writes[out]];
      share.name = "local " + share.name;
      global.reads.push_back(static_cast<int>(program_.variables.size()));
      global.writes.push_back(std::exchange(instruction.writes[out], global.reads.back()));
      global.reductions.push_back(*how);
      program_.variables.push_back(std::move(share));
    }
    return global;
  }

  Program& program_;
  FaceReads face_reads_;
  FaceReads constants_;
  /// By variable: the position of its exchange.
  std::map<int, int> exchanges_;
};

/// The variable of the setup program that has the same buffer.
int counterpart(Program& setup, const Variable& constant) {
  if (constant.source == Source::Hoisted)
    return *std::ranges::find(setup.results, constant.name, [&](int v) { return setup.variables[v].name; });
  setup.variables.push_back(constant);
  return static_cast<int>(setup.variables.size()) - 1;
}

}  // namespace

void add_communication(Compiled& compiled) {
  const Communication once(compiled.setup, true), each_call(compiled.program, false);
  Instruction exchange{Instruction::Kind::Exchange, kUrgent};
  for (const auto& [v, components] : each_call.constants())
    add_to_exchange(exchange, counterpart(compiled.setup, compiled.program.variables[v]), components);
  if (!exchange.reads.empty()) compiled.setup.instructions.push_back(std::move(exchange));
}

}  // namespace opflow
