#pragma once

#include <functional>
#include <memory>
#include <thread>

namespace opflow {

/// A thread that runs jobs one after another, in the order in which they were posted.
class WorkQueue {
 public:
  WorkQueue();
  WorkQueue(const WorkQueue&) = delete;
  WorkQueue& operator=(const WorkQueue&) = delete;
  /// Finishes the jobs that are left.
  ~WorkQueue();

  /// Safe from any thread. The job must not throw.
  void post(std::function<void()> job);
  /// Waits for the jobs posted so far.
  void drain();

 private:
  struct State;
  std::shared_ptr<State> state_;
  std::thread thread_;
};

}  // namespace opflow
