#include <opflow/core/base/memory.hpp>

#include <algorithm>

#include <sys/resource.h>
#include <unistd.h>

#include <opflow/core/base/control_group.hpp>
#include <opflow/core/base/node.hpp>

namespace opflow {
namespace {

std::int64_t memory_among(int processes) {
  static const std::uint64_t granted =
      std::min<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), control_group_memory());
  std::uint64_t least = granted / processes;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA})
    if (rlimit limit{}; getrlimit(resource, &limit) == 0)
      least = std::min<std::uint64_t>(least, limit.rlim_cur);
  return static_cast<std::int64_t>(least);
}

}  // namespace

std::int64_t host_memory() { return memory_among(1); }
std::int64_t memory_share() { return memory_among(node_share().processes); }

}  // namespace opflow
