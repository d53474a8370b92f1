// Instructions are made from the last phase to the first. Each copies the values that it needs into its
// kernel, down to those that an earlier phase holds in memory, which that phase is then asked to write.
#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/compile/passes.hpp>
#include <opflow/core/compile/phases.hpp>

namespace opflow {
namespace {

/// What is written together. Independent fluxes share a batch, as do the derivatives of a field, simply
/// because they have the same key.
struct Batch {
  enum class Work : std::uint8_t { Values, Products, Reductions };

  int phase;
  Extent extent;
  Work work;
  /// The array of a keep() or a call, which nothing may join; otherwise -1.
  Id alone;

  auto operator<=>(const Batch&) const = default;
};

Instruction::Kind classify(const kernel::Kernel& kernel, Batch::Work work) {
  using enum Instruction::Kind;
  if (work == Batch::Work::Products) return MatrixBatch;
  if (std::ranges::all_of(kernel.outputs, [](const auto& output) { return output.reduction.has_value(); }))
    return Reduction;
  if (on_faces(kernel.extent)) return FluxBatch;
  const auto is_product = [&](Id id) { return kernel.graph[id].kind >= Kind::Product; };
  return std::ranges::any_of(kernel.graph.cone(kernel.roots()), is_product) ? Fused : Pointwise;
}

Instruction::Kind classify(const Callable& callable) {
  switch (callable.kind) {
    case Callable::Kind::Reduction: return Instruction::Kind::Reduction;
    case Callable::Kind::Scan: return Instruction::Kind::Scan;
    case Callable::Kind::LayerPotential: return Instruction::Kind::LayerPotential;
    default: return Instruction::Kind::UserKernel;
  }
}

class Partition {
 public:
  Partition(const Workspace& graph, const Roots& roots, bool fuse)
      : graph_(graph), fuse_(fuse), phases_(assign_phases(graph, roots, fuse)) {
    pack_spills();
    for (const Id root : roots) program_.results.push_back(request(root));
    while (!pending_.empty()) {
      auto last = pending_.extract(std::prev(pending_.end()));
      std::ranges::stable_sort(last.mapped(), {}, [&](int variable) { return contents_[variable]; });
      program_.instructions.push_back(instruction(last.key(), last.mapped()));
    }
    std::ranges::reverse(program_.instructions);
  }

  Program take() { return std::move(program_); }

 private:
  struct Location {
    int variable;
    int component;
  };

  /// Copies values into one kernel.
  struct Extraction {
    int phase;
    kernel::Kernel kernel;
    std::vector<int> reads;
    std::unordered_map<int, Id> inputs;
    std::unordered_map<Id, Id> copies;
  };

  int declare(Variable variable, std::vector<Id> contents, const Batch& batch, Id array = -1) {
    const int number = static_cast<int>(program_.variables.size());
    variable.type = in_memory(variable.type);
    if (!is_given(variable.source)) {
      if (const int seen = ++name_uses_[variable.name]; seen > 1) variable.name += fmt::format(" ({})", seen);
      pending_[batch].push_back(number);
    }
    program_.variables.push_back(std::move(variable));
    contents_.push_back(std::move(contents));
    arrays_.push_back(array);
    return number;
  }

  /// Spilled values of one batch and dtype share a variable, which a neighbour reads in one go.
  void pack_spills() {
    std::map<std::pair<Batch, DType>, std::vector<Id>> packs;
    for (const Id id : phases_.live) {
      if (!phases_.spilled[id]) continue;
      const Value& value = graph_[id];
      const auto work = !fuse_ && value.kind == Kind::Product ? Batch::Work::Products : Batch::Work::Values;
      packs[{{phases_.phase[id], value.extent, work, -1}, value.dtype}].push_back(id);
    }
    for (const auto& [key, values] : packs) {
      const auto& [batch, dtype] = key;
      const char* name = batch.work == Batch::Work::Products ? "products"
                         : batch.extent == Extent::FaceNode  ? "fluxes"
                                                             : "values";
      const int variable =
          declare({name, {dtype, batch.extent, static_cast<int>(values.size())}}, values, batch);
      for (int c = 0; c < std::ssize(values); ++c) spills_[values[c]] = {variable, c};
    }
  }

  /// The variable of an array. The first request has it written.
  int request(Id array) {
    if (const auto known = variables_.find(array); known != variables_.end()) return known->second;
    const kernel::ArrayDefinition& definition = graph_.definition(array);
    const bool reduced = definition.source == Source::Reduced;
    const bool alone = definition.source == Source::Kept || definition.source == Source::Called;
    const Batch batch{phases_.phase[array], reduced ? definition.over : definition.type.extent,
                      reduced && !fuse_ ? Batch::Work::Reductions : Batch::Work::Values, alone ? array : -1};
    if (definition.call) return variables_[array] = first_result(array, batch) + definition.result;
    return variables_[array] = declare(definition, graph_[array].operands, batch, array);
  }

  /// A Callable writes all its results, whichever are asked for. Their variables are consecutive.
  int first_result(Id array, const Batch& batch) {
    const TypedCall& call = *graph_.definition(array).call;
    const auto [first, is_new] =
        calls_.try_emplace({&call, graph_[array].operands}, program_.variables.size());
    for (std::size_t i = 0; is_new && i < call.results.size(); ++i)
      declare({call.callable->results[i], kernel::array_type(call.results[i]), Source::Called}, {}, batch);
    return first->second;
  }

  Instruction instruction(const Batch& batch, const std::vector<int>& writes) {
    Instruction made{.writes = writes};
    if (batch.alone >= 0) {
      made.priority = graph_.definition(batch.alone).priority;
      made.function = graph_.definition(batch.alone).function;
      made.call = graph_.definition(batch.alone).call;
    }
    if (made.function || made.call) {
      made.kind = made.call ? classify(*made.call->callable) : Instruction::Kind::HostFunction;
      for (const Id argument : graph_[batch.alone].operands) made.reads.push_back(request(argument));
      return made;
    }

    const kernel::ArrayType places = kernel::in_memory({.extent = batch.extent});
    Extraction extraction{batch.phase, {.extent = places.extent, .elements = places.elements}};
    for (const int variable : writes) {
      kernel::Kernel::Output output{program_.variables[variable].type};
      if (program_.variables[variable].source == Source::Reduced)
        output.reduction = graph_.definition(arrays_[variable]).reduction;
      for (const Id value : std::vector(contents_[variable]))
        output.values.push_back(copy(extraction, value));
      extraction.kernel.outputs.push_back(std::move(output));
    }
    made.kind = classify(extraction.kernel, batch.work);
    made.reads = std::move(extraction.reads);
    made.kernel = intern(std::move(extraction.kernel));
    return made;
  }

  /// Instructions that do the same to other variables share a kernel, which a backend then prepares once.
  std::shared_ptr<const kernel::Kernel> intern(kernel::Kernel kernel) {
    auto& candidates = kernels_[kernel.graph.hash()];
    for (const auto& known : candidates)
      if (*known == kernel) return known;
    return candidates.emplace_back(std::make_shared<kernel::Kernel>(std::move(kernel)));
  }

  bool is_in_memory(Id id, int phase) const {
    if (graph_[id].kind == Kind::Part) return phases_.phase[graph_[id].operands[0]] < phase;
    return phases_.spilled[id] && phases_.phase[id] < phase;
  }

  Id load(Extraction& into, Id id) {
    const Value& value = graph_[id];
    const Location at =
        value.kind == Kind::Part ? Location{request(value.operands[0]), value.index} : spills_.at(id);
    if (!into.inputs.contains(at.variable)) {
      const Variable& variable = program_.variables[at.variable];
      const Source source = variable.source == Source::Number ? Source::Number : Source::Argument;
      into.inputs[at.variable] =
          into.kernel.inputs.emplace_back(into.kernel.graph.array({{"", variable.type, source}}));
      into.reads.push_back(at.variable);
    }
    return into.kernel.graph.part(into.inputs[at.variable], at.component);
  }

  Id copy(Extraction& into, Id root) {
    // An array of this same phase is not complete yet, so its parts are computed in place.
    const auto below = [&](Id id) -> std::vector<Id> {
      const Value& value = graph_[id];
      if (is_in_memory(id, into.phase)) return {};
      if (value.kind == Kind::Part) return {graph_[value.operands[0]].operands[value.index]};
      return value.operands;
    };
    const auto copy_one = [&](Id id) {
      if (is_in_memory(id, into.phase)) return load(into, id);
      if (graph_[id].kind == Kind::Part) return into.copies.at(below(id)[0]);
      Value value = graph_[id];
      for (Id& operand : value.operands) operand = into.copies.at(operand);
      for (int& matrix : value.matrices) matrix = into.kernel.graph.add_matrix(graph_.matrix(matrix));
      return into.kernel.graph.insert(std::move(value));
    };
    kernel::Graph::walk(
        root, [&](Id id) { return into.copies.contains(id); }, below,
        [&](Id id) { into.copies[id] = copy_one(id); });
    return into.copies.at(root);
  }

  const Workspace& graph_;
  bool fuse_;
  Phases phases_;
  Program program_;
  // By variable: the values that it holds, and the array that it is, if any.
  std::vector<std::vector<Id>> contents_;
  std::vector<Id> arrays_;
  std::unordered_map<Id, int> variables_;
  std::map<std::pair<const TypedCall*, std::vector<Id>>, int> calls_;
  std::unordered_map<Id, Location> spills_;
  std::unordered_map<std::string, int> name_uses_;
  std::unordered_map<std::size_t, std::vector<std::shared_ptr<const kernel::Kernel>>> kernels_;
  std::map<Batch, std::vector<int>> pending_;
};

}  // namespace

Program partition(const Workspace& graph, const Roots& roots, bool fuse) {
  return Partition(graph, roots, fuse).take();
}

}  // namespace opflow
