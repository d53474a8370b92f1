#include <opflow/core/base/memory.hpp>

#include <algorithm>
#include <fstream>

#include <sys/resource.h>
#include <unistd.h>

#include <opflow/core/base/node.hpp>

namespace opflow {
namespace {

std::uint64_t limit_in(const std::filesystem::path& file) {
  std::uint64_t limit = 0;
  return std::ifstream(file) >> limit ? limit : UINT64_MAX;  // "max" stands for no limit
}

/// Among the groups from the hierarchy's top down to `group`.
std::uint64_t least_limit(std::filesystem::path folder, const std::filesystem::path& group,
                          const char* file) {
  std::uint64_t least = limit_in(folder / file);
  for (const std::filesystem::path& name : group.relative_path())
    least = std::min(least, limit_in((folder /= name) / file));
  return least;
}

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

std::uint64_t control_group_memory(const std::filesystem::path& root) {
  const std::filesystem::path top = root / "sys/fs/cgroup";
  std::uint64_t least = UINT64_MAX;
  std::ifstream lines(root / "proc/self/cgroup");
  // Version 2 has one hierarchy, which names no controllers. Version 1 mounts each under their names.
  for (std::string number, controllers, group; std::getline(lines, number, ':') &&
                                               std::getline(lines, controllers, ':') &&
                                               std::getline(lines, group);)
    if (controllers.empty())
      least = std::min(least, least_limit(top, group, "memory.max"));
    else if (("," + controllers + ",").find(",memory,") != std::string::npos)
      least = std::min(least, least_limit(top / "memory", group, "memory.limit_in_bytes"));
  return least;
}

std::int64_t host_memory() { return memory_among(1); }
std::int64_t memory_share() { return memory_among(node_share().processes); }

}  // namespace opflow
