#include <opflow/core/mesh/partition.hpp>

#include <algorithm>
#include <csignal>
#include <mutex>
#include <numeric>

#include <fmt/core.h>
#include <metis.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/mesh/chains.hpp>

namespace opflow {
namespace {

/// With fewer elements for each part, METIS leaves parts empty and prints complaints.
constexpr int kFewestForMetis = 16;
/// An error that comes back more often is one of METIS's own.
constexpr int kMostSignals = 8;

/// The time that an affine element takes, roughly, at a typical order. Tensor shapes do half as much for each
/// node.
int affine_work(ElementShape shape) {
  constexpr int kTypicalOrder = 3;
  return std::max(shape.nodes(kTypicalOrder) / (shape.is_tensor() ? 8 : 5), 1);
}

/// As small as can be, since METIS adds them up in 32 bits.
std::vector<idx_t> element_weights(const Mesh& mesh) {
  int unit = 0;
  for (const ElementBlock& block : mesh.blocks()) unit = std::gcd(unit, affine_work(block.shape));
  std::vector<idx_t> weights;
  for (const ElementBlock& block : mesh.blocks()) {
    // A curved element takes three to six times as long, or about twice if it stores no matrix.
    const int affine = affine_work(block.shape) / unit, curved = (block.shape.is_tensor() ? 2 : 4) * affine;
    weights.resize(block.curved_end, curved);
    weights.resize(block.end, affine);
  }
  return weights;
}

/// Elements, and an edge for each pair that shares faces.
WeightedGraph dual_graph(const Mesh& mesh) {
  WeightedGraph graph{.weights = element_weights(mesh)};
  std::vector<idx_t>& edges = graph.edges;
  const int faces = mesh.faces_per_element();
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) {
    for (const Link& link : mesh.links().subspan(e * faces, faces))
      if (link.element != e &&
          std::find(edges.begin() + graph.starts.back(), edges.end(), link.element) == edges.end())
        edges.push_back(link.element);
    graph.starts.push_back(static_cast<idx_t>(edges.size()));
  }
  return graph;
}

/// By edge. Solvers need a stack of flat elements on one rank.
std::vector<idx_t> costs_of_cuts(const Mesh& mesh, const WeightedGraph& graph) {
  constexpr idx_t kWithinStack = 30;
  std::vector<std::int64_t> stack_of(mesh.element_count(), -1);
  for (const Chain& stack : stacks(mesh))
    for (const std::int64_t e : stack) stack_of[e] = stack.front();
  std::vector<idx_t> costs(graph.edges.size(), 1);
  for (std::int64_t e = 0; e < mesh.element_count(); ++e)
    for (idx_t k = graph.starts[e]; k < graph.starts[e + 1]; ++k)
      if (stack_of[e] >= 0 && stack_of[e] == stack_of[graph.edges[k]]) costs[k] = kWithinStack;
  return costs;
}

/// While it runs, METIS takes SIGTERM and SIGABRT for its own errors, and it restores their handlers only in
/// part. This passes a SIGTERM on to the program, and starts over if the program lives on.
int with_own_signals(const auto& call_metis) {
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  struct sigaction on_terminate{}, on_abort{};
  sigaction(SIGTERM, nullptr, &on_terminate);
  sigaction(SIGABRT, nullptr, &on_abort);
  for (int attempt = 0;; ++attempt) {
    const int status = call_metis();
    sigaction(SIGTERM, &on_terminate, nullptr);
    sigaction(SIGABRT, &on_abort, nullptr);
    if (status != METIS_ERROR || attempt == kMostSignals) return status;
    std::raise(SIGTERM);
  }
}

std::vector<int> by_metis(const Mesh& mesh, idx_t parts) {
  WeightedGraph graph = dual_graph(mesh);
  std::vector<idx_t> costs = costs_of_cuts(mesh, graph);
  std::array<idx_t, METIS_NOPTIONS> options{};
  METIS_SetDefaultOptions(options.data());
  options[METIS_OPTION_UFACTOR] = 5;  // In thousandths: all ranks wait for the largest part.
  auto count = static_cast<idx_t>(mesh.element_count());
  idx_t constraints = 1, cut = 0;
  std::vector<idx_t> owners(count);
  const auto method = parts <= 8 ? METIS_PartGraphRecursive : METIS_PartGraphKway;
  const int status = with_own_signals([&] {
    return method(&count, &constraints, graph.starts.data(), graph.edges.data(), graph.weights.data(),
                  nullptr, costs.data(), &parts, nullptr, nullptr, options.data(), &cut, owners.data());
  });
  if (status != METIS_OK)
    throw RunError("METIS", fmt::format("cannot cut {} elements into {} parts", count, parts),
                   "give rank 0 more memory, or use a coarser mesh at a higher order");
  log_debug(fmt::format("METIS has cut faces of weight {} for {} parts", cut, parts));
  return {owners.begin(), owners.end()};
}

}  // namespace

std::vector<std::int32_t> dissect(WeightedGraph graph) {
  auto count = static_cast<idx_t>(graph.weights.size());
  std::vector<idx_t> order(count), positions(count);
  std::iota(order.begin(), order.end(), 0);
  if (graph.edges.empty()) return order;
  const int status = with_own_signals([&] {
    return METIS_NodeND(&count, graph.starts.data(), graph.edges.data(), graph.weights.data(), nullptr,
                        order.data(), positions.data());
  });
  if (status != METIS_OK)
    throw RunError("METIS", fmt::format("cannot order {} elements", count), kUseLessMemory);
  return order;
}

std::vector<int> assign_parts(const Mesh& mesh, int parts) {
  const std::int64_t count = mesh.element_count();
  if (parts > 1 && count >= std::int64_t{kFewestForMetis} * parts) return by_metis(mesh, parts);
  // Runs along the space-filling curve are compact too.
  std::vector<int> owners(count);
  for (std::int64_t e = 0; e < count; ++e) owners[e] = static_cast<int>(e * parts / count);
  return owners;
}

}  // namespace opflow
