#pragma once

#include <list>

#include <opflow/scheduler/mailbox.hpp>
#include <opflow/scheduler/route.hpp>
#include <opflow/scheduler/work_queue.hpp>

namespace opflow {

/// Copies scattered entries between an array and a mailbox, on the device.
class Mover {
 public:
  Mover(Processor& processor, DType dtype, const std::vector<Route::Move>& moves, bool is_outgoing);

  bool was_compiled() const { return kernel_->was_compiled(); }
  void launch(const Buffer& from, const Buffer& to) const;

 private:
  std::int64_t count_;
  int group_size_;
  std::unique_ptr<Buffer> table_;
  std::unique_ptr<Loaded> kernel_;
};

/// A route as it is on the device.
struct Conveyor {
  std::vector<Cargo> cargo;
  /// Without its moves, which the movers have.
  Route route;
  // By cargo.
  std::vector<Mover> packers;
  std::vector<Mover> unpackers;
};

/// What the collective instructions on one device share. Safe from several threads.
class Courier {
 public:
  /// Collective. Both must outlive it.
  Courier(const Space& space, Backend& backend);

  /// Made at the first call. Adds the kernels that were in no cache to `compiled`.
  const Conveyor& conveyor(const std::vector<Cargo>& cargo, int& compiled);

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
