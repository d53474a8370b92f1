// How the processes on one computer share it.
#pragma once

#include <cstdint>
#include <vector>

namespace opflow {

/// This process among those on its computer.
struct NodeShare {
  int position = 0;
  int processes = 1;
};

NodeShare node_share();
void set_node_share(NodeShare share);

/// The threads that one process may keep busy, given the cores that each may run on. A core counts in equal
/// parts for all who may use it.
int thread_share(const std::vector<std::vector<int>>& cores, int process);

/// Like host_memory(), with the computer's divided among its processes.
std::int64_t memory_share();

}  // namespace opflow
