#pragma once

#include <list>

#include <opflow/scheduler/mailbox.hpp>
#include <opflow/scheduler/route.hpp>
#include <opflow/scheduler/work_queue.hpp>

namespace opflow {

/// A route as it is on the device.
struct Conveyor {
  Consignment consignment;
  /// Without its moves, which the movers have.
  Route route;
  // By cargo.
  std::vector<std::unique_ptr<Mover>> packers;
  std::vector<std::unique_ptr<Mover>> unpackers;
};

/// What the collective instructions on one device share. Safe from several threads.
class Courier {
 public:
  /// Collective. Both must outlive it.
  Courier(const Space& space, Backend& backend);

  /// Made at the first call. Adds the kernels that were in no cache to `compiled`.
  const Conveyor& conveyor(const Consignment& consignment, int& compiled);

  std::shared_ptr<Mailbox> take_mailbox(std::size_t bytes);
  /// As soon as its last user has been launched.
  void give_back(std::shared_ptr<Mailbox> mailbox);

  /// Runs jobs in order on a thread of its own, so that messages move while kernels are launched and run.
  std::future<void> post(std::function<void(const Communicator&)> job);

 private:
  const Space& space_;
  Backend& backend_;
  Communicator channel_;
  std::mutex building_;
  std::list<Conveyor> conveyors_;
  std::mutex lending_;
  std::multimap<std::size_t, std::shared_ptr<Mailbox>> idle_;
  WorkQueue thread_;
};

}  // namespace opflow
