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
  /// They end their phase, since what they read may have been put off until then.
  bool probes;
  Extent extent;
  Work work;
  /// The array of a keep() or a call, which nothing may join, or the variable that probes read; otherwise -1.
  Id alone;

  auto operator<=>(const Batch&) const = default;
};

Instruction::Kind classify(const kernel::Kernel& kernel, Batch::Work work) {
  using enum Instruction::Kind;
  if (work == Batch::Work::Products) return MatrixBatch;
  if (std::ranges::all_of(kernel.outputs, [](const auto& output) { return output.reduction.has_value(); }))
    return Reduction;
  if (on_faces(kernel.extent)) return FluxBatch;
  const auto is_product = [&](Id id) { return kernel.graph[id].spans_element(); };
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

/// Further outputs go to another kernel, since a device may take no more than 128 arguments, and a driver's
/// time to compile grows faster than the kernel. Many inputs alone are no reason: each kernel would read
/// them.
bool is_full(const kernel::Kernel& kernel) {
  constexpr std::size_t kManyArrays = 100;
  return kernel.outputs.size() >= kManyArrays / 2 &&
         kernel.inputs.size() + kernel.outputs.size() >= kManyArrays;
}

class Partition {
 public:
  Partition(const Workspace& graph, const Roots& roots, const CompileOptions& options)
      : graph_(graph),
        fuse_(options.fuse),
        seldom_(options.seldom),
        phases_(assign_phases(graph, roots, fuse_)) {
    pack_spills();
    pack_probes();
    for (const Id root : roots) program_.results.push_back(request(root));
    while (!pending_.empty()) {
      auto last = pending_.extract(std::prev(pending_.end()));
      std::ranges::stable_sort(last.mapped(), {}, [&](int variable) { return contents_[variable]; });
      add_instructions(last.key(), last.mapped());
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
      const bool is_apart = is_product_onto_faces(value) || (!fuse_ && value.kind == Kind::Product);
      const auto work = is_apart ? Batch::Work::Products : Batch::Work::Values;
      packs[{{phases_.phase[id], false, value.extent, work, -1}, value.dtype}].push_back(id);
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

  /// The probes of one variable share an instruction, and a variable for their values.
  void pack_probes() {
    std::map<Batch, int> packs;
    for (const Id id : phases_.live) {
      if (graph_[id].kind != Kind::Part) continue;
      const Id array = graph_[id].operands[0];
      const auto& interpolant = graph_.definition(array).probe;
      if (!interpolant) continue;
      const Location from = location(graph_[array].operands[graph_[id].index]);
      const Batch batch{phases_.phase[array], true, Extent::Uniform, Batch::Work::Values, from.variable};
      if (!packs.contains(batch))
        packs[batch] = declare({"probes", {graph_.precision(), Extent::Uniform, 0}}, {}, batch);
      const int variable = packs[batch];
      spills_[id] = {variable, program_.variables[variable].type.components++};
      probes_[variable].push_back({interpolant, from.component});
    }
  }

  /// The variable of an array. The first request has it written.
  int request(Id array) {
    if (const auto known = variables_.find(array); known != variables_.end()) return known->second;
    const kernel::ArrayDefinition& definition = graph_.definition(array);
    const bool reduced = definition.source == Source::Reduced;
    const bool alone = definition.source == Source::Kept || definition.source == Source::Called;
    const Batch batch{phases_.phase[array], false, reduced ? definition.over : definition.type.extent,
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

  void add_instructions(const Batch& batch, std::span<const int> writes) {
    std::vector<Instruction>& all = program_.instructions;
    if (batch.probes)
      return all.push_back({.kind = Instruction::Kind::Probes,
                            .reads = {batch.alone},
                            .writes = {writes[0]},
                            .probes = probes_.at(writes[0])});
    const kernel::ArrayDefinition* alone = batch.alone < 0 ? nullptr : &graph_.definition(batch.alone);
    if (alone && alone->source == Source::Called) return all.push_back(call(batch.alone, writes));
    for (; !writes.empty(); writes = writes.subspan(all.back().writes.size())) {
      all.push_back(next_kernel(batch, writes));
      if (alone) all.back().priority = alone->priority;
    }
  }

  Instruction call(Id array, std::span<const int> writes) {
    const kernel::ArrayDefinition& called = graph_.definition(array);
    Instruction made{.kind = called.call       ? classify(*called.call->callable)
                             : called.deposits ? Instruction::Kind::PointSources
                                               : Instruction::Kind::HostFunction,
                     .priority = called.priority,
                     .writes = {writes.begin(), writes.end()},
                     .function = called.function,
                     .call = called.call,
                     .deposits = called.deposits};
    for (const Id argument : graph_[array].operands) made.reads.push_back(request(argument));
    return made;
  }

  /// It writes the first of `writes`, as many as it has room for.
  Instruction next_kernel(const Batch& batch, std::span<const int> writes) {
    const kernel::ArrayType points = kernel::in_memory({.extent = batch.extent});
    Extraction extraction{batch.phase, {.extent = points.extent, .elements = points.elements}};
    Instruction made;
    for (const int variable : writes) {
      if (is_full(extraction.kernel)) break;
      kernel::Kernel::Output output{program_.variables[variable].type};
      if (program_.variables[variable].source == Source::Reduced)
        output.reduction = graph_.definition(arrays_[variable]).reduction;
      for (const Id value : std::vector(contents_[variable]))
        output.values.push_back(copy(extraction, value));
      extraction.kernel.outputs.push_back(std::move(output));
      made.writes.push_back(variable);
    }
    made.kind = classify(extraction.kernel, batch.work);
    made.reads = std::move(extraction.reads);
    extraction.kernel.seldom = seldom_;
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

  /// Of a value that passes through memory.
  Location location(Id id) {
    if (const auto packed = spills_.find(id); packed != spills_.end()) return packed->second;
    return {request(graph_[id].operands[0]), graph_[id].index};
  }

  Id load(Extraction& into, Id id) {
    const Location at = location(id);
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
    return memoised(into.copies, root, below, copy_one);
  }

  const Workspace& graph_;
  bool fuse_;
  bool seldom_;
  Phases phases_;
  Program program_;
  // By variable: the values that it holds, and the array that it is, if any.
  std::vector<std::vector<Id>> contents_;
  std::vector<Id> arrays_;
  std::unordered_map<Id, int> variables_;
  std::map<std::pair<const TypedCall*, std::vector<Id>>, int> calls_;
  std::unordered_map<Id, Location> spills_;
  /// By the variable that they write.
  std::unordered_map<int, std::vector<Instruction::Probe>> probes_;
  std::unordered_map<std::string, int> name_uses_;
  std::unordered_map<std::size_t, std::vector<std::shared_ptr<const kernel::Kernel>>> kernels_;
  std::map<Batch, std::vector<int>> pending_;
};

}  // namespace

Program partition(const Workspace& graph, const Roots& roots, const CompileOptions& options) {
  return Partition(graph, roots, options).take();
}

}  // namespace opflow
