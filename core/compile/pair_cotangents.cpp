#include <opflow/core/compile/pair_cotangents.hpp>

#include <algorithm>

#include <fmt/ranges.h>

namespace opflow {
namespace {

/// Zero at the nodes that have no pair to compute. At the others any power of two would do, so long as they
/// are not all alike: the identity would not tell along which axis it works.
std::vector<double> factors_of_pairs(const Matrix& weights, const Matrix& partners) {
  std::vector<double> factors(weights.columns);
  for (int node = 0; node < weights.columns; ++node) {
    bool counts = false, wraps = false;
    for (int other = 0; other < weights.rows; ++other) {
      counts |= weights(other, node) != 0;
      wraps |= other < node && partners(node, other) != 0;
    }
    factors[node] = !counts ? 0 : wraps ? 2 : 1;
  }
  return factors;
}

}  // namespace

int PairCotangents::selection_in(Id root) {
  if (!graph_.collocated()) return -1;
  const auto below = [&](Id id) {
    return graph_[id].is_pointwise() ? graph_[id].operands : std::vector<Id>();
  };
  return memoised(selections_, root, below, [&](Id id) {
    int found = graph_[id].kind == Kind::Partner && graph_[id].index == 0 ? graph_[id].matrices[0] : -1;
    for (const Id operand : below(id)) found = std::max(found, selections_.at(operand));
    return found;
  });
}

Cotangent PairCotangents::opened(Id value, int matrix, const Cotangent& of_product) {
  const ReferenceElement& element = *graph_.target().blocks[0].element;
  const kernel::ElementMatrix given = graph_.matrix(matrix);
  const Matrix weights = *given.entries_for(element);
  std::vector<double> factors =
      factors_of_pairs(weights, *graph_.matrix(selection_in(value)).entries_for(element));
  const auto constant = [&](const std::string& name, const Matrix& entries) {
    return graph_.matrix_over(Extent::Node, name, [entries](const ReferenceElement&) { return entries; });
  };
  const std::string name = fmt::format("pairs {}", fmt::join(factors, ""));
  const int diagonal = constant(name, diagonal_matrix(factors));
  for (double& factor : factors) factor = factor == 0 ? 0 : 1 / factor;
  const int both_nodes = constant(given.name + " to " + name, scale_rows(factors, transposed(weights)));

  const Id vector = masked(graph_, of_product);
  return {.value = graph_.insert(
              {Kind::Partner, graph_[vector].dtype, Extent::Node, {}, 1, {}, {vector}, {both_nodes}}),
          .points = Extent::Node,
          .mask = mask_of_element(graph_, of_product),
          .diagonal = diagonal};
}

Cotangent PairCotangents::closed(const Cotangent& part, std::optional<int> partners) {
  if (part.diagonal < 0 && !partners) return part;
  int matrix = part.diagonal;
  if (partners) {
    const kernel::ElementMatrix moves = graph_.matrix(*partners);
    const std::optional<kernel::ElementMatrix> scales =
        part.diagonal < 0 ? std::nullopt : std::optional(graph_.matrix(part.diagonal));
    matrix = graph_.matrix_over(Extent::Node,
                                fmt::format("{} back from {}", moves.name, scales ? scales->name : "nodes"),
                                [moves, scales](const ReferenceElement& element) {
                                  const Matrix back = transposed(*moves.entries_for(element));
                                  return scales ? back * *scales->entries_for(element) : back;
                                });
  }
  const Id sum = graph_.product({{matrix, graph_.convert(masked(graph_, part), graph_.precision())}});
  return {.value = graph_.convert(sum, graph_[part.value].dtype),
          .points = Extent::Node,
          .mask = mask_within(graph_, part.mask, Extent::Element),
          .is_lone_product = true};
}

}  // namespace opflow
