// A minimum cut of vertices, by augmenting paths: each value is an edge that lets one unit through.
#include <opflow/backends/opencl/cut.hpp>

#include <algorithm>

namespace opflow::opencl {
namespace {

class FlowNetwork {
 public:
  static constexpr int kUnlimited = 1 << 30;

  explicit FlowNetwork(int vertices) : leaving_(vertices) {}

  void connect(int from, int to, int capacity) {
    leaving_[from].push_back(edges_.size());
    edges_.push_back({to, capacity});
    leaving_[to].push_back(edges_.size());
    edges_.push_back({from, 0});
  }

  /// Sends all that fits. Tells for each vertex whether more could still reach it.
  std::vector<bool> saturate(int source, int sink) {
    for (;;) {
      std::vector<bool> reached(leaving_.size());
      std::vector<std::size_t> arrival(leaving_.size());
      std::vector<int> open{source};
      reached[source] = true;
      for (std::size_t next = 0; next < open.size(); ++next)
        for (const std::size_t edge : leaving_[open[next]])
          if (const auto [to, room] = edges_[edge]; room > 0 && !reached[to]) {
            reached[to] = true;
            arrival[to] = edge;
            open.push_back(to);
          }
      if (!reached[sink]) return reached;
      for (int at = sink; at != source; at = edges_[arrival[at] ^ 1].to) {
        --edges_[arrival[at]].room;
        ++edges_[arrival[at] ^ 1].room;
      }
    }
  }

 private:
  /// Edge e ^ 1 is the reverse of edge e.
  struct Edge {
    int to;
    int room;
  };

  std::vector<Edge> edges_;
  std::vector<std::vector<std::size_t>> leaving_;
};

}  // namespace

std::vector<kernel::Id> smallest_cut(const kernel::Graph& graph, const CutProblem& problem, Nearest nearest) {
  // Value i is entered at vertex 2 i and left at 2 i + 1. The flow starts on the side that the cut is to be
  // near.
  const std::vector<kernel::Id>& values = problem.values;
  const int count = static_cast<int>(values.size()), source = 2 * count, sink = source + 1;
  const bool forward = nearest == Nearest::Sources;
  FlowNetwork network(sink + 1);
  const auto connect = [&](int from, int to, bool is_limited = false) {
    network.connect(forward ? from : to, forward ? to : from, is_limited ? 1 : FlowNetwork::kUnlimited);
  };
  for (int i = 0; i < count; ++i) {
    connect(2 * i, 2 * i + 1, !problem.barred.contains(values[i]));
    if (problem.sinks.contains(values[i])) connect(2 * i + 1, sink);
    if (problem.sources.contains(values[i])) connect(source, 2 * i);
    for (const kernel::Id operand : graph[values[i]].operands)
      if (const auto from = std::ranges::lower_bound(values, operand); *from == operand)
        connect(2 * static_cast<int>(from - values.begin()) + 1, 2 * i);
  }

  const std::vector<bool> reached = forward ? network.saturate(source, sink) : network.saturate(sink, source);
  std::vector<kernel::Id> cut;
  for (int i = 0; i < count; ++i)
    if (reached[2 * i + !forward] && !reached[2 * i + forward]) cut.push_back(values[i]);
  return cut;
}

}  // namespace opflow::opencl
