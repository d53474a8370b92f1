// A sum with point sources in it becomes its other terms, plus a component of a sparse array. A small kernel
// computes the amplitudes and another spreads them over the sources' elements, so the kernel that has the sum
// is the same for any number of sources.
#include <algorithm>
#include <ranges>

#include <opflow/core/compile/passes.hpp>

namespace opflow {
namespace {

class SourceGathering {
 public:
  SourceGathering(Workspace& graph, const Roots& roots) : graph_(graph), nesting_(graph.size()) {
    for (const Id id : graph.cone(roots)) visit(id);
  }

  std::map<Id, Id> replacements() {
    // The entries of a field's source have the same deltas, and so share an array. Stages do not.
    std::map<std::pair<int, std::vector<int>>, std::map<Terms, std::vector<Id>>> arrays;
    for (const auto& [sum, is_read_from_memory] : whole_sums_) {
      const Terms terms = terms_of(sum);
      std::pair<int, std::vector<int>> key;
      for (const auto& [delta, amplitude] : terms) key.second.push_back(delta);
      key.first = nesting_[sum];
      arrays[key][terms].push_back(sum);
    }
    std::map<Id, Id> all;
    for (const auto& [key, components] : arrays) {
      const Id array = sparse_array(components);
      for (int c = 0; const auto& [terms, sums] : components) {
        for (const Id sum : sums) all[sum] = with_rest(sum, graph_.part(array, c));
        ++c;
      }
    }
    return all;
  }

 private:
  /// The amplitude of each delta.
  using Terms = std::map<int, Id>;

  bool has_sources(Id id) const { return rests_.contains(id); }
  Id rest_of(Id id) const { return has_sources(id) ? rests_.at(id) : id; }

  /// What is left of a sum without its sources. Nothing if `value` is no such sum.
  std::optional<Id> rest_of(const Value& value) {
    if (value.kind == Kind::PointSource) return graph_.real(0);
    if (value.kind != Kind::Apply ||
        std::ranges::none_of(value.operands, [&](Id id) { return has_sources(id); }))
      return std::nullopt;
    const Id a = value.operands.front(), b = value.operands.back();
    if (value.is(Function::Negate)) return graph_.apply(value.function, {rest_of(a)});
    if (value.is(Function::Add) || value.is(Function::Subtract))
      return graph_.apply(value.function, {rest_of(a), rest_of(b)});
    const auto scales = [&](Id factor, Id sum) {
      return graph_[factor].extent == Extent::Uniform && graph_.equals(rest_of(sum), 0);
    };
    if (value.is(Function::Multiply) && (scales(a, b) || scales(b, a))) return graph_.real(0);
    return std::nullopt;
  }

  void visit(Id id) {
    const Value value = graph_[id];
    const std::optional<Id> rest = rest_of(value);
    if (rest) rests_[id] = *rest;
    for (const Id operand : value.operands) {
      const bool is_whole = !rest && has_sources(operand);
      nesting_[id] = std::max(nesting_[id], nesting_[operand] + is_whole);
      if (is_whole)
        whole_sums_[operand] |= value.is_trace() || value.kind == Kind::At ||
                                (value.kind == Kind::Array && graph_.definition(id).probe);
    }
  }

  Terms terms_of(Id sum) {
    Terms terms;
    // Users come before their operands, so each value's factor is complete when its turn comes.
    std::map<Id, Id, std::greater<>> factors{{sum, graph_.real(1)}};
    const auto add_to = [&](auto& sums, int key, Id term) {
      if (const auto [known, is_new] = sums.emplace(key, term); !is_new)
        known->second = graph_.add(known->second, term);
    };
    for (const auto& [id, factor] : factors) {
      const Value value = graph_[id];
      if (value.kind == Kind::PointSource)
        add_to(terms, value.index, graph_.multiply(factor, value.operands[0]));
      for (std::size_t i = 0; i < value.operands.size(); ++i) {
        if (!has_sources(value.operands[i])) continue;
        const bool negates = value.is(Function::Negate) || (value.is(Function::Subtract) && i == 1);
        const Id own = value.is(Function::Multiply) ? value.operands[1 - i] : graph_.real(negates ? -1 : 1);
        add_to(factors, value.operands[i], graph_.multiply(factor, own));
      }
    }
    return terms;
  }

  Id sparse_array(const std::map<Terms, std::vector<Id>>& components) {
    std::vector<kernel::Deposit> deposits;
    std::vector<Id> amplitudes;
    std::unordered_map<Id, int> positions;
    std::set<std::int64_t> support;
    int count = 0;
    for (const auto& [terms, sums] : components) {
      for (const auto& [delta, amplitude] : terms) {
        if (positions.emplace(amplitude, amplitudes.size()).second) amplitudes.push_back(amplitude);
        deposits.push_back({graph_.deltas[delta], positions.at(amplitude), count});
        if (const auto element = graph_.deltas[delta]->element) support.insert(*element);
      }
      ++count;
    }
    // Equal types let stages share a kernel.
    auto& shared = supports_[support];
    if (!shared) shared = std::make_shared<std::set<std::int64_t>>(std::move(support));

    const DType dtype = graph_.precision();
    const Id held = graph_.array(
        {{"amplitudes", {dtype, Extent::Uniform, static_cast<int>(amplitudes.size())}, Source::Kept}},
        amplitudes);
    kernel::ArrayDefinition sparse{
        {"sources",
         {.dtype = dtype, .extent = Extent::Node, .components = count, .support = shared},
         Source::Called}};
    sparse.deposits = std::make_shared<std::vector<kernel::Deposit>>(std::move(deposits));
    return graph_.array(std::move(sparse), {held});
  }

  Id with_rest(Id sum, Id sources) {
    const Id whole = graph_.add(rests_.at(sum), sources);
    if (whole != sources || !whole_sums_.at(sum)) return whole;
    return graph_.part(graph_.array({{"dense sources", {graph_.precision(), Extent::Node}}}, {sources}), 0);
  }

  Workspace& graph_;
  /// By id: how many sums of sources lead to it, one within another. One array must not feed itself.
  std::vector<int> nesting_;
  /// Of each sum that has sources.
  std::unordered_map<Id, Id> rests_;
  /// Those that something other than a sum uses, and whether a trace or a probe reads them from memory.
  std::map<Id, bool> whole_sums_;
  std::map<std::set<std::int64_t>, std::shared_ptr<const std::set<std::int64_t>>> supports_;
};

}  // namespace

Roots gather_sources(Workspace& graph, const Roots& roots) {
  return graph.deltas.empty() ? roots : graph.substitute(roots, SourceGathering(graph, roots).replacements());
}

}  // namespace opflow
