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

[[noreturn]] void refuse_parts(const Instruction& call, std::string_view cause, std::string_view fix) {
  const std::string& name = call.function ? call.function->name : call.call->callable->name;
  throw InputError(fmt::format("{} '{}'", to_string(call.kind), name),
                   fmt::format("it sees only this rank's elements, {}", cause), fix);
}

/// What has to combine the ranks' results of a Callable or a host function. Null if they stand as they are.
std::shared_ptr<const Callable> combiner_of(const Program& program, const Instruction& call) {
  const auto is_on_mesh = [&](int v) {
    return program.variables[v].type.extent != Extent::Uniform && program.variables[v].type.elements == 0;
  };
  if (std::ranges::none_of(call.reads, is_on_mesh)) return nullptr;
  if (call.kind == Instruction::Kind::Scan)
    refuse_parts(call, "so its results would depend on how the mesh is cut",
                 "scan values on points, or run on one rank");
  if (std::ranges::all_of(call.writes, is_on_mesh)) return nullptr;
  if (auto combiner = call.call ? call.call->callable->across_ranks() : nullptr) return combiner;
  refuse_parts(call, "but a result apart from the mesh must be the same on all ranks",
               "let it give a value for each element, and reduce that with sum or maximum");
}

class Communication {
 public:
  /// With `exchanges_constants`, arrays of the mesh are exchanged like any other.
  Communication(Program& program, int ranks, bool exchanges_constants) : program_(program), ranks_(ranks) {
    for (const Instruction& instruction : program.instructions) add_face_reads(instruction, face_reads_);
    for (const auto& [v, components] : face_reads_)
      if (!exchanges_constants && is_constant(program.variables[v])) constants_[v] = components;

    for (Instruction& instruction : std::exchange(program.instructions, {}))
      if (instruction.kernel)
        add_kernel(std::move(instruction));
      else if (instruction.kind == Instruction::Kind::Probes)
        add_probes(std::move(instruction));
      else
        add_call(std::move(instruction));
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

  /// A variable like another, for what so many ranks have of it.
  int declare_shares(int whole, int count) {
    Variable shares = program_.variables[whole];
    shares.name = (count == 1 ? "local " : "every rank's ") + shares.name;
    shares.type.components *= count;
    program_.variables.push_back(std::move(shares));
    return static_cast<int>(program_.variables.size()) - 1;
  }

  void add_kernel(Instruction instruction) {
    exchange_for(instruction);
    Instruction global{Instruction::Kind::GlobalReduction, kUrgent};
    for (std::size_t out = 0; out < instruction.writes.size(); ++out) {
      const std::optional<Function> how = instruction.kernel->outputs[out].reduction;
      if (!how || instruction.kernel->elements != 0) continue;
      global.writes.push_back(instruction.writes[out]);
      global.reads.push_back(instruction.writes[out] = declare_shares(global.writes.back(), 1));
      global.reductions.push_back(*how);
    }
    program_.instructions.push_back(std::move(instruction));
    if (!global.reads.empty()) program_.instructions.push_back(std::move(global));
  }

  /// A rank gives 0 for a point that another has.
  void add_probes(Instruction probes) {
    Instruction global{.kind = Instruction::Kind::GlobalReduction,
                       .priority = kUrgent,
                       .reads = {declare_shares(probes.writes[0], 1)},
                       .writes = probes.writes,
                       .reductions = {Function::Add}};
    probes.writes = global.reads;
    program_.instructions.insert(program_.instructions.end(), {probes, global});
  }

  void add_call(Instruction call) {
    const std::shared_ptr<const Callable> combiner = combiner_of(program_, call);
    if (!combiner) return program_.instructions.push_back(std::move(call));

    TypedCall typed{combiner, call.call->results, call.call->results};
    for (Type& argument : typed.arguments) {
      ensure(argument.domain == Domain::scalar(), "what ranks combine is on the scalar domain");
      argument.domain = Domain::points("ranks", ranks_);
    }
    Instruction gather{Instruction::Kind::Gather, kUrgent};
    Instruction combine{.kind = call.kind,
                        .priority = call.priority,
                        .writes = call.writes,
                        .call = std::make_shared<TypedCall>(std::move(typed))};
    for (int& written : call.writes) {
      gather.writes.push_back(declare_shares(written, ranks_));
      written = declare_shares(written, 1);
    }
    gather.reads = call.writes;
    combine.reads = gather.writes;
    program_.instructions.insert(program_.instructions.end(), {call, gather, combine});
  }

  Program& program_;
  int ranks_;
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

void add_communication(Compiled& compiled, int ranks) {
  const Communication once(compiled.setup, ranks, true), each_call(compiled.program, ranks, false);
  Instruction exchange{Instruction::Kind::Exchange, kUrgent};
  for (const auto& [v, components] : each_call.constants())
    add_to_exchange(exchange, counterpart(compiled.setup, compiled.program.variables[v]), components);
  if (!exchange.reads.empty()) compiled.setup.instructions.push_back(std::move(exchange));
}

}  // namespace opflow
