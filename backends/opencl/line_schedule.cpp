#include <opflow/backends/opencl/line_schedule.hpp>

#include <algorithm>

#include <opflow/backends/opencl/cut.hpp>
#include <opflow/backends/opencl/partners.hpp>

namespace opflow::opencl {
namespace {

class LineScheduler {
 public:
  LineScheduler(const FactoredKernel& kernel, const KernelJob& job)
      : kernel_(kernel), job_(job), graph_(kernel.kernel.graph), roots_(kernel.kernel.roots()) {
    for (const Id root : roots_) ++uses_[root];
    for (const Id id : graph_.cone(roots_))
      for (const Id operand : graph_[id].operands) ++uses_[operand];
  }

  void add_passes(std::vector<LinePass>& passes, std::span<const Id> products, const Staging& staging) {
    if (products.empty()) return;
    const std::vector<LineSweep> sweeps = sweeps_for(products);
    for (const Staging& tried : {staging, Staging{staging.in_team}}) {
      LinePass pass{staged_for(sweeps, tried), sweeps};
      assign_slots(pass, staging.in_team);
      if (pass.slot_count > staging.most_slots && (products.size() > 1 || tried.inputs || tried.slow))
        continue;
      held_.insert(sweeps.back().results.begin(), sweeps.back().results.end());
      return passes.push_back(std::move(pass));
    }
    add_passes(passes, products.first(products.size() / 2), staging);
    add_passes(passes, products.subspan(products.size() / 2), staging);
  }

 private:
  /// A slot holds reals. A product that is part of a multiply-add stays with its sum, so that no choice of
  /// what to hand over changes the rounding.
  bool is_barred(Id id) const {
    return graph_[id].dtype != job_.precision || (graph_[id].is(Function::Multiply) && uses_[id] == 1);
  }

  /// Whether any sweep may read it. Another member may be writing over an input already.
  bool is_readable(Id id) const {
    const kernel::Value& value = graph_[id];
    if (value.kind == Kind::Array) return std::ranges::count(job_.replaces, value.index) == 0;
    return !value.spans_element();
  }

  /// The fewest values that can stand for `known` in the rest of the kernel.
  std::vector<Id> reduced(const std::set<Id>& known) const {
    CutProblem problem{.sources = known};
    std::set<Id> later;
    const auto follows = [&](Id id) { return std::ranges::binary_search(problem.values, id); };
    for (const Id id : graph_.cone(roots_, [&](Id id) { return known.contains(id); })) {
      const std::vector<Id>& operands = graph_[id].operands;
      const bool is_known = known.contains(id);
      if (!is_known &&
          (!is_readable(id) || std::ranges::any_of(operands, [&](Id a) { return later.contains(a); }))) {
        later.insert(id);
        problem.sinks.insert(operands.begin(), operands.end());
      } else if (is_known || std::ranges::any_of(operands, follows)) {
        problem.values.push_back(id);
        if (!is_known && is_barred(id)) problem.barred.insert(id);
      }
    }
    problem.sinks.insert(roots_.begin(), roots_.end());
    return smallest_cut(graph_, problem, Nearest::Sources);
  }

  std::vector<LineSweep> sweeps_for(std::span<const Id> products) const {
    std::vector<LineSweep> sweeps;
    for (int axis = 0; axis <= kernel_.last_axis(); ++axis) {
      LineSweep sweep{axis};
      std::ranges::copy_if(products, std::back_inserter(sweep.products),
                           [&](Id id) { return kernel_.axis_of(id) == axis; });
      if (sweep.products.empty() && axis < kernel_.last_axis()) continue;
      std::set<Id> known(sweep.products.begin(), sweep.products.end());
      if (!sweeps.empty()) known.insert(sweeps.back().results.begin(), sweeps.back().results.end());
      sweep.results = reduced(known);
      sweeps.push_back(std::move(sweep));
    }
    return sweeps;
  }

  /// Whether an earlier pass or level has left it with the member that owns the node.
  bool is_held(Id id) const {
    return held_.contains(id) || (graph_[id].spans_element() && graph_[id].extent == Extent::Node);
  }

  /// The node values that a sweep's products read, on the line or also at its ends.
  std::vector<Id> read_by(const LineSweep& sweep, bool with_ends) const {
    std::vector<Id> read = one_sided_under(graph_, operands_on(Extent::Node, graph_, sweep.products));
    if (with_ends)
      for (const Id trace :
           traces_under(Kind::Interior, graph_, operands_on(Extent::FaceNode, graph_, sweep.products)))
        read.push_back(graph_[trace].operands[0]);
    return read;
  }

  std::vector<Id> staged_for(const std::vector<LineSweep>& sweeps, const Staging& staging) const {
    if (sweeps.size() == 1) return {};
    const auto is_leaf = [&](Id id) { return !graph_[id].is_pointwise() || is_held(id); };
    CutProblem problem;
    std::map<Id, int> readers;
    std::set<Id> on_lines;
    for (const LineSweep& sweep : sweeps) {
      const std::vector<Id> read = read_by(sweep, true);
      problem.sinks.insert(read.begin(), read.end());
      for (const Id id : graph_.cone(read, is_leaf)) ++readers[id];
      for (const Id id : graph_.cone(read_by(sweep, false), is_leaf)) on_lines.insert(id);
    }

    const auto is_source = [&](Id id) {
      const kernel::Value& value = graph_[id];
      if (is_held(id)) return staging.in_team;
      if (value.extent != Extent::Node || value.dtype != job_.precision || readers.at(id) < 2) return false;
      if (value.is_slow_function()) return on_lines.contains(id) ? staging.slow : staging.slow_on_faces;
      return value.kind == Kind::Part && staging.inputs;
    };
    const auto follows = [&](Id id) { return std::ranges::binary_search(problem.values, id); };
    const std::vector<Id> read(problem.sinks.begin(), problem.sinks.end());
    for (const Id id : graph_.cone(read, [&](Id id) { return is_leaf(id) || is_source(id); })) {
      if (is_source(id)) problem.sources.insert(id);
      if (!is_source(id) && (is_leaf(id) || std::ranges::none_of(graph_[id].operands, follows))) continue;
      problem.values.push_back(id);
      if (!is_source(id) && is_barred(id)) problem.barred.insert(id);
    }
    std::vector<Id> staged = smallest_cut(graph_, problem, Nearest::Sinks);
    if (staging.costly) add_costly(staged, readers, problem.sinks);
    return staged;
  }

  /// Values that several sweeps would compute with many operations, such as a pressure. Each is the last of
  /// its formula that they share.
  void add_costly(std::vector<Id>& staged, const std::map<Id, int>& readers, std::set<Id> last_shared) const {
    constexpr int kFewestOperations = 4;
    const auto is_at_hand = [&](Id id) {
      return !graph_[id].is_pointwise() || graph_[id].extent != Extent::Node || is_held(id) ||
             std::ranges::count(staged, id) > 0;
    };
    for (const auto& [id, count] : readers)
      if (count == 1) last_shared.insert(graph_[id].operands.begin(), graph_[id].operands.end());
    for (const Id id : last_shared) {
      if (is_at_hand(id) || is_barred(id) || !readers.contains(id) || readers.at(id) < 2) continue;
      const std::vector<Id> work = graph_.cone({&id, 1}, is_at_hand);
      if (std::ranges::count_if(work, std::not_fn(is_at_hand)) >= kFewestOperations) staged.push_back(id);
    }
  }

  /// A sweep's member is the only one at its line's nodes, so it may write over what it has read there.
  static void assign_slots(LinePass& pass, bool in_team) {
    for (const Id id : pass.staged) pass.slots[id] = pass.slot_count++;
    std::vector<int> idle;
    std::vector<Id> carried;
    for (const LineSweep& sweep : std::span(pass.sweeps).first(pass.sweeps.size() - in_team)) {
      for (const Id id : carried)
        if (std::ranges::count(sweep.results, id) == 0) idle.insert(idle.begin(), pass.slots.at(id));
      for (const Id id : carried = sweep.results) {
        if (pass.slots.contains(id)) continue;
        if (idle.empty()) idle.push_back(pass.slot_count++);
        pass.slots[id] = idle.back();
        idle.pop_back();
      }
    }
  }

  const FactoredKernel& kernel_;
  const KernelJob& job_;
  const kernel::Graph& graph_;
  std::vector<Id> roots_;
  std::vector<int> uses_ = std::vector<int>(graph_.size());
  std::set<Id> held_;
};

}  // namespace

std::vector<std::vector<LinePass>> schedule_lines(const FactoredKernel& kernel, const KernelJob& job,
                                                  const std::vector<Level>& levels, const Staging& staging) {
  LineScheduler scheduler(kernel, job);
  std::vector<std::vector<LinePass>> passes;
  for (const Level& level : levels) {
    std::vector<Id> products = level.products;
    std::erase_if(products, [&](Id id) { return !kernel.axis_of(id); });
    scheduler.add_passes(passes.emplace_back(), products, staging);
  }
  return passes;
}

std::vector<Id> operands_on(Extent extent, const kernel::Graph& graph, const std::vector<Id>& products) {
  return products_under(graph, products).operands_on(extent);
}

std::vector<Id> traces_under(Kind kind, const kernel::Graph& graph, const std::vector<Id>& on_faces) {
  std::vector<Id> traces = graph.cone(on_faces, [&](Id id) { return !graph[id].is_pointwise(); });
  std::erase_if(traces, [&](Id id) { return graph[id].kind != kind; });
  return traces;
}

}  // namespace opflow::opencl
