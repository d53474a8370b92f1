#include <opflow/solver/sparse/direct_solver.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/memory.hpp>
#include <opflow/core/expr/dtype.hpp>
#include <opflow/core/mesh/partition.hpp>
#include <opflow/solver/sparse/sparse_rows.hpp>

namespace opflow {
namespace {

/// On rank 0, every rank's list. Elsewhere, empty ones.
template <class List>
std::vector<List> gathered(const Communicator& ranks, List own) {
  std::vector<List> by_rank(ranks.size());
  by_rank[0] = std::move(own);
  return ranks.size() == 1 ? std::move(by_rank) : all_to_all(ranks, std::move(by_rank));
}

template <class List>
List joined(std::vector<List> lists) {
  for (const List& list : std::span(lists).subspan(1))
    lists[0].insert(lists[0].end(), list.begin(), list.end());
  return std::move(lists[0]);
}

SparseMatrix on_first_rank(const Communicator& ranks, SparseMatrix own) {
  SparseMatrix all{.columns = own.columns,
                   .is_complex = own.is_complex,
                   .column_indices = joined(gathered(ranks, std::move(own.column_indices))),
                   .values = joined(gathered(ranks, std::move(own.values)))};
  for (const std::vector<std::int64_t>& starts : gathered(ranks, std::move(own.row_starts)))
    for (std::size_t i = 1; i < starts.size(); ++i, ++all.rows)
      all.row_starts.push_back(all.row_starts.back() + starts[i] - starts[i - 1]);
  return all;
}

struct Elimination {
  double fill = 0;
  double flops = 0;
};

/// Each vertex is a dense block of its weight. It stops counting at `most` entries.
Elimination simulate(const WeightedGraph& graph, const std::vector<std::int32_t>& order, double most) {
  std::vector<std::int32_t> position(order.size());
  for (std::int32_t i = 0; i < std::ssize(order); ++i) position[order[i]] = i;
  // By position: the later ones that earlier eliminations have coupled it to.
  std::vector<std::vector<std::int32_t>> fronts(order.size());
  Elimination total;
  for (std::int32_t i = 0; i < std::ssize(order); ++i) {
    std::vector<std::int32_t> front = std::move(fronts[i]);
    for (std::int32_t k = graph.starts[order[i]]; k < graph.starts[order[i] + 1]; ++k)
      if (position[graph.edges[k]] > i) front.push_back(position[graph.edges[k]]);
    std::ranges::sort(front);
    front.erase(std::unique(front.begin(), front.end()), front.end());
    const double own = graph.weights[order[i]];
    double below = 0;
    for (const std::int32_t later : front) below += graph.weights[order[later]];
    total.fill += own * (own + 2 * below);
    total.flops += 2 * own * (own * own / 3 + own * below + below * below);
    if (total.fill > most) return {HUGE_VAL, HUGE_VAL};
    if (!front.empty()) fronts[front[0]].insert(fronts[front[0]].end(), front.begin() + 1, front.end());
  }
  return total;
}

}  // namespace

DirectSolver::DirectSolver(const LinearSystem& system)
    : system_(system.local_part()), stencil_(system.dg(), system_.depth(), system_.depth()) {
  const Communicator& ranks = system.dg().mesh().communicator();
  std::vector<std::int64_t> pairs;
  std::int64_t entries = 0;
  for (const Stencil::Block& block : stencil_.blocks) {
    const std::int64_t row = stencil_.first_element + block.row;
    pairs.insert(pairs.end(), {row, block.column});
    entries += std::int64_t{stencil_.nodes(row)} * stencil_.nodes(block.column);
  }
  if (static_cast<double>(sum_over_ranks(ranks, entries)) * std::pow(system.packing.size(), 2) >
      SparseLu::kMostEntries)
    return;
  const std::vector<std::vector<std::int64_t>> by_rank = gathered(ranks, std::move(pairs));
  ranks.agree([&] {
    if (ranks.rank() == 0) plan(by_rank);
  });
  cost_ = ranks.all_gather(cost_)[0];
}

void DirectSolver::plan(const std::vector<std::vector<std::int64_t>>& blocks_by_rank) {
  WeightedGraph graph;
  graph.starts.clear();
  for (const std::vector<std::int64_t>& pairs : blocks_by_rank)
    for (std::size_t i = 0; i < pairs.size(); i += 2) {
      if (pairs[i] == std::ssize(graph.weights)) {
        graph.starts.push_back(static_cast<std::int32_t>(graph.edges.size()));
        graph.weights.push_back(stencil_.nodes(pairs[i]) * system_.packing.size());
      }
      if (pairs[i + 1] != pairs[i]) graph.edges.push_back(static_cast<std::int32_t>(pairs[i + 1]));
    }
  graph.starts.push_back(static_cast<std::int32_t>(graph.edges.size()));
  order_ = dissect(graph);
  const auto [fill, flops] = simulate(graph, order_, SparseLu::kMostFill);
  const int parts = parts_of(system_.packing.dtype());
  // With indices, and the room that the factors grow in.
  const double bytes = 1.5 * fill * (parts * sizeof(double) + 2);
  log_debug(fmt::format("the factors would have {:.2g} entries, and take {:.2g} flops", fill, flops));
  cost_ = {flops * parts * parts, bytes, bytes < static_cast<double>(host_memory()) / 2};
}

void DirectSolver::update(const Fields& given) {
  const Packing& packing = system_.packing;
  if (!cost_.fits)
    throw InputError(current_place(),
                     fmt::format("the direct solver cannot hold the factors for {} unknowns{}",
                                 stencil_.first_nodes.back() * packing.size(),
                                 std::isfinite(cost_.bytes) ? ", which need " + size_text(cost_.bytes) : ""),
                     "let the solver be chosen automatically, or take a coarser mesh");
  factors_.reset();
  if (!assemble_) assemble_.emplace(system_, packing.size());
  const Communicator& ranks = system_.dg().mesh().communicator();
  SparseMatrix matrix = on_first_rank(ranks, (*assemble_)(stencil_, given).compressed());
  ranks.agree([&] {
    if (ranks.rank() != 0) return;
    pin_free_levels(matrix, packing.size(), 100 * epsilon(system_.dg().precision()));
    std::vector<std::int64_t> order;
    for (const std::int32_t e : order_)
      for (int i = 0; i < stencil_.nodes(e) * packing.size(); ++i)
        order.push_back(stencil_.first_nodes[e] * packing.size() + i);
    factors_ = std::make_unique<SparseLu>(std::move(matrix), std::move(order),
                                          0.1 / epsilon(system_.dg().precision()));
  });
}

Field DirectSolver::operator()(const Field& residual) const {
  const Communicator& ranks = system_.dg().mesh().communicator();
  std::vector<std::vector<double>> parts = gathered(ranks, residual.values());
  if (ranks.rank() == 0) {
    std::vector<double> whole = joined(parts);
    factors_->solve(whole);
    auto next = whole.begin();
    for (std::vector<double>& part : parts)
      for (double& value : part) value = *next++;
  }
  return system_.dg().field(all_to_all(ranks, std::move(parts))[0], residual.type());
}

}  // namespace opflow
