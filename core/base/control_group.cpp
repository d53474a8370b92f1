#include <opflow/core/base/control_group.hpp>

#include <algorithm>
#include <fstream>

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

}  // namespace opflow
