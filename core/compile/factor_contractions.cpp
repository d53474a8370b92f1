// A flux is mostly used along one direction n, and m (u · n) + p n costs a third of (m ⊗ u + p I) n.
#include <algorithm>
#include <ranges>

#include <opflow/core/base/mapped.hpp>
#include <opflow/core/compile/passes.hpp>

namespace opflow {
namespace {

class Contractions {
 public:
  Contractions(Workspace& graph, const Roots& roots) : graph_(graph), live_(graph.cone(roots)) {
    for (const Id id : live_) {
      const Value& value = graph[id];
      for (const Id operand : value.operands) ++uses_[operand];
      if (value.is_trace()) in_memory_.insert(value.operands[0]);
      varies_[id] = value.kind == Kind::Array
                        ? value.extent != Extent::Uniform && graph.definition(id).source != Source::Mesh
                        : std::ranges::any_of(value.operands, [&](Id operand) { return varies_[operand]; });
    }
  }

  std::map<Id, Id> replacements() {
    std::map<Id, Id> all;
    std::vector<bool> is_inner(uses_.size());
    for (const Id id : std::views::reverse(live_)) {
      if (!is_sum(id) || !is_real(graph_[id].dtype) || is_inner[id]) continue;
      const auto is_open = [&](Id part) {
        return is_inner[part] = part == id || (uses_[part] == 1 && !in_memory_.contains(part));
      };
      Directions directions;
      Id rest = zero(id);
      // The first weight is kept positive, so that sums of either sign share their parts.
      bool is_negative = false;
      for (const Term& term : terms_of(id, is_open)) {
        const auto weighted = as_weighted(term.value);
        if (weighted && directions.empty()) is_negative = term.is_negative;
        if (weighted)
          directions.push_back(
              {with_sign({weighted->weight, term.is_negative != is_negative}), weighted->value});
        if (!weighted) rest = graph_.add(rest, with_sign(term));
      }
      std::optional<Id> sum = factored(directions);
      if (!sum && is_negative && std::ssize(directions) == graph_.dimension()) sum = plain(directions);
      if (sum) all[id] = graph_.add(rest, with_sign({*sum, is_negative}));
    }
    return all;
  }

 private:
  struct Term {
    Id value;
    bool is_negative = false;
  };
  /// The weight depends on the mesh and on numbers alone.
  struct Direction {
    Id weight;
    Id value;
  };
  using Directions = std::vector<Direction>;

  Id zero(Id like) { return graph_.constant(0.0, graph_[like].dtype); }
  Id with_sign(Term term) {
    return term.is_negative ? graph_.apply(Function::Negate, {term.value}) : term.value;
  }
  bool is_sum(Id id) const { return graph_[id].is(Function::Add) || graph_[id].is(Function::Subtract); }

  /// It takes apart the sums for which `is_open` holds, as far as fluxes go.
  std::vector<Term> terms_of(Id sum, const std::function<bool(Id)>& is_open) const {
    constexpr std::size_t kMostTerms = 24;
    std::vector<Term> terms, open{{sum}};
    while (!open.empty()) {
      const auto [id, is_negative] = open.back();
      open.pop_back();
      const Value& value = graph_[id];
      if (value.is(Function::Negate) && !in_memory_.contains(id)) {
        open.push_back({value.operands[0], !is_negative});
      } else if (is_sum(id) && terms.size() + open.size() < kMostTerms && is_open(id)) {
        open.push_back({value.operands[1], is_negative != value.is(Function::Subtract)});
        open.push_back({value.operands[0], is_negative});
      } else {
        terms.push_back({id, is_negative});
      }
    }
    return terms;
  }

  std::optional<Direction> as_weighted(Id id) const {
    if (!graph_[id].is(Function::Multiply)) return std::nullopt;
    const Id a = graph_[id].operands[0], b = graph_[id].operands[1];
    const auto [weight, value] = varies_[a] ? std::pair(b, a) : std::pair(a, b);
    if (varies_[weight] || !varies_[value] || graph_[weight].extent == Extent::Uniform) return std::nullopt;
    return Direction{weight, value};
  }

  /// v, if `term` is how(v, factor).
  std::optional<Id> without(Id term, Function how, Id factor) const {
    const Value& value = graph_[term];
    if (!value.is(how) || in_memory_.contains(term)) return std::nullopt;
    if (value.operands[1] == factor) return value.operands[0];
    return how == Function::Multiply && value.operands[0] == factor ? std::optional(value.operands[1])
                                                                    : std::nullopt;
  }

  /// Removes a term with this factor from each list, if each has one, and gives what is left of those.
  std::optional<Directions> take_factor(const Directions& directions, std::vector<std::vector<Term>>& terms,
                                        Function how, Id factor, bool is_negative) {
    const auto has_factor = [&](const Term& term) { return without(term.value, how, factor).has_value(); };
    if (!std::ranges::all_of(terms, [&](const auto& list) { return std::ranges::any_of(list, has_factor); }))
      return std::nullopt;
    Directions left;
    for (std::size_t i = 0; i < terms.size(); ++i) {
      const auto term = std::ranges::find_if(terms[i], has_factor);
      left.push_back({directions[i].weight,
                      with_sign({*without(term->value, how, factor), term->is_negative != is_negative})});
      terms[i].erase(term);
    }
    return left;
  }

  Id plain(const Directions& directions) {
    Id sum = zero(directions[0].value);
    for (const auto& [weight, value] : directions) sum = graph_.add(sum, graph_.multiply(weight, value));
    return sum;
  }

  /// The sum of the weights times the values, if the values have a factor in common in some of their terms.
  std::optional<Id> factored(Directions directions, int depth = 6) {
    if (std::ssize(directions) < 2 || std::ssize(directions) > graph_.dimension() || depth == 0)
      return std::nullopt;
    std::vector<std::vector<Term>> terms;
    for (const Direction& direction : directions)
      terms.push_back(terms_of(direction.value, [&](Id id) { return !in_memory_.contains(id); }));

    std::optional<Id> sum;
    for (const auto [id, is_negative] : std::vector(terms[0])) {
      const Value term = graph_[id];
      if (!term.is(Function::Multiply) && !term.is(Function::Divide)) continue;
      for (const Id factor : std::views::reverse(term.operands)) {
        const auto left = take_factor(directions, terms, term.function, factor, is_negative);
        if (!left) continue;
        const std::optional<Id> deeper = factored(*left, depth - 1);
        const Id part =
            with_sign({graph_.apply(term.function, {deeper ? *deeper : plain(*left), factor}), is_negative});
        sum = sum ? graph_.add(*sum, part) : part;
        break;
      }
    }
    if (!sum) return std::nullopt;
    for (std::size_t i = 0; i < terms.size(); ++i) {
      directions[i].value = zero(*sum);
      for (const Term& term : terms[i])
        directions[i].value = graph_.add(directions[i].value, with_sign(term));
    }
    return graph_.add(*sum, plain(directions));
  }

  Workspace& graph_;
  std::vector<Id> live_;
  std::vector<int> uses_ = std::vector<int>(graph_.size());
  /// Faces read these, so what they are made of is not computed again.
  std::set<Id> in_memory_;
  /// Whether a value reads a field.
  std::vector<bool> varies_ = std::vector<bool>(graph_.size());
};

}  // namespace

Roots factor_contractions(Workspace& graph, const Roots& roots) {
  const std::vector<Id> live = graph.cone(roots);
  const std::map<Id, Id> sums = Contractions(graph, roots).replacements();
  // A sum may turn out to be itself or a later one, so only what comes before it is replaced inside it.
  Workspace::Images images;
  const auto is_done = [&](Id id) { return images.contains(id); };
  for (const Id id : live) {
    Workspace::Images inside;
    const Id image = sums.contains(id) ? graph.push_down(sums.at(id), inside, is_done,
                                                         [&](Id done) { return images.at(done); })
                                       : graph.rebuilt(id, images);
    images[id] = image;
  }
  return mapped(roots, [&](Id root) { return images.at(root); });
}

}  // namespace opflow
