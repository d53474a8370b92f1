#pragma once

#include <list>

#include <opflow/scheduler/halo_plan.hpp>
#include <opflow/scheduler/work_queue.hpp>

namespace opflow {

/// Runs the collective instructions of one discretization, which share its plans and staging buffers. Safe
/// from several threads.
class HaloExchange {
 public:
  /// Collective. Both must outlive it.
  HaloExchange(const Space& space, Backend& backend);

  /// The task runs in halves: the early one packs and sends, and the late one unpacks. It must not outlive
  /// this.
  std::unique_ptr<Task> prepare(const Program& program, const Instruction& instruction);

 private:
  class Collective;

  std::shared_ptr<StagingBuffer> take_staging(std::size_t bytes);
  /// As soon as its last user has been launched.
  void give_back(std::shared_ptr<StagingBuffer> staging);

  const Space& space_;
  Backend& backend_;
  Communicator channel_;
  std::mutex planning_;
  std::list<HaloPlan> plans_;
  std::mutex lending_;
  std::multimap<std::size_t, std::shared_ptr<StagingBuffer>> idle_;
  /// Messages move here, while kernels are launched and run.
  WorkQueue thread_;
};

}  // namespace opflow
