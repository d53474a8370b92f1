#include <opflow/core/base/node.hpp>

#include <algorithm>
#include <atomic>
#include <map>

namespace opflow {
namespace {

std::atomic<NodeShare> this_process;

}  // namespace

NodeShare node_share() { return this_process; }
void set_node_share(NodeShare share) { this_process = share; }

int thread_share(const std::vector<std::vector<int>>& cores, int process) {
  std::map<int, int> users;
  for (const std::vector<int>& allowed : cores)
    for (const int core : allowed) ++users[core];
  double share = 1e-6;  // Three thirds may round to less than one.
  for (const int core : cores[process]) share += 1.0 / users[core];
  return std::max(static_cast<int>(share), 1);
}

}  // namespace opflow
