// What a process learns of the job that it is in.
#include <cstdlib>
#include <sstream>

#include <opflow/core/base/launcher.hpp>
#include <opflow/core/base/memory.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

using namespace opflow;

namespace {

/// `variables` are NAME=VALUE, with spaces between.
Start start_with(const std::string& variables) {
  std::vector<std::string> names;
  std::istringstream words(variables);
  for (std::string name, value; std::getline(words >> std::ws, name, '=') >> value;)
    setenv(names.emplace_back(name).c_str(), value.c_str(), 1);
  const Start start = how_started();
  for (const std::string& name : names) unsetenv(name.c_str());
  return start;
}

}  // namespace

TEST_CASE("each launcher's variables tell whether a process is one of several") {
  if (how_started() != Start::Directly) return void(std::puts("skipped: a launcher has started this test"));
  for (const char* several :
       {"OMPI_COMM_WORLD_SIZE=2", "PMI_SIZE=2", "PMIX_RANK=1", "SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=0",
        "SLURM_STEP_NUM_TASKS=2 PMIX_RANK=0", "SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=1 SLURM_PTY_PORT=1",
        "PALS_RANKID=1", "PALS_RANKID=0 PALS_LOCAL_SIZE=2", "PMI_PORT=here:1 PMI_ID=1",
        "PMI_PORT=here:1 PMI_ID=0 MPI_LOCALNRANKS=2", "SLURM_STEP_NUM_TASKS=1 OMPI_COMM_WORLD_SIZE=4"}) {
    CAPTURE(several);
    CHECK(start_with(several) == Start::AmongSeveral);
  }
  for (const char* first : {"PMIX_RANK=0", "PALS_RANKID=0", "PMI_PORT=here:1 PMI_ID=0 MPI_LOCALNRANKS=1"})
    CHECK(start_with(first) == Start::FirstRank);
  CHECK(start_with("SLURM_STEP_NUM_TASKS=1 PMIX_RANK=0") == Start::OnlyTask);
  // The launcher's daemon is a task of a step on three nodes.
  CHECK(start_with("OMPI_COMM_WORLD_SIZE=1 PMIX_RANK=0 SLURM_STEP_NUM_TASKS=3") == Start::OnlyRank);
  // A batch script, and an interactive shell.
  CHECK(start_with("SLURM_NTASKS=4 SLURM_PROCID=0") == Start::Directly);
  CHECK(start_with("SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0 SLURM_PTY_PORT=1") == Start::Directly);
}

TEST_CASE("a job's memory limit is the least of its control group and those above, in both versions") {
  const test::ScratchFolder root;
  const auto write = [&](const std::string& file, const std::string& text) {
    std::filesystem::create_directories((root.path() / file).parent_path());
    root.write(file, text);
  };
  CHECK(control_group_memory(root.path()) == UINT64_MAX);

  write("proc/self/cgroup", "0::/job/step\n");
  write("sys/fs/cgroup/job/step/memory.max", "max\n");
  write("sys/fs/cgroup/job/memory.max", "5000\n");
  CHECK(control_group_memory(root.path()) == 5000);

  write("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/slurm/job:1/step\n0::/\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  write("sys/fs/cgroup/memory/other/memory.limit_in_bytes", "1\n");
  write("sys/fs/cgroup/memory/slurm/job:1/memory.limit_in_bytes", "7000\n");
  CHECK(control_group_memory(root.path()) == 7000);

  // A container sees its own group at the top, under the name that it has outside.
  write("proc/self/cgroup", "4:memory:/docker/abc\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9000\n");
  CHECK(control_group_memory(root.path()) == 9000);
}
