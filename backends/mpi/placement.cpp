#include <opflow/backends/mpi/placement.hpp>

#include <cstdlib>
#include <mutex>

#include <fmt/core.h>
#include <sched.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/node.hpp>
#include <opflow/core/base/parallel.hpp>

namespace opflow {
namespace {

std::vector<int> allowed_cores() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof(allowed), &allowed);
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core)
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  return cores;
}

void limit_threads(int threads) {
  limit_loop_threads(threads);
  // PoCL starts a thread for each core of the computer, wherever the process is bound. Version 4 renamed
  // this.
  constexpr std::array kVariables{"POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"};
  if (std::ranges::any_of(kVariables, [](const char* name) { return std::getenv(name) != nullptr; })) return;
  for (const char* name : kVariables) setenv(name, std::to_string(threads).c_str(), 1);
}

}  // namespace

void take_share(const Communicator& node) {
  const int threads = thread_share(all_gather_lists(node, allowed_cores()), node.rank());
  static std::once_flag taken;
  std::call_once(taken, [&] {
    set_node_share({node.rank(), node.size()});
    limit_threads(threads);
    log_debug(fmt::format("process {} of {} on this node has {} threads", node.rank(), node.size(), threads));
  });
}

}  // namespace opflow
