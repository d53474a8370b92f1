#include <opflow/scheduler/work_queue.hpp>

#include <condition_variable>
#include <future>
#include <queue>

namespace opflow {

struct WorkQueue::State {
  std::mutex mutex;
  std::condition_variable posted;
  std::queue<std::function<void()>> jobs;
  bool closed = false;

  /// Empty once the queue is closed and has no more.
  std::function<void()> next() {
    std::unique_lock lock(mutex);
    posted.wait(lock, [&] { return closed || !jobs.empty(); });
    if (jobs.empty()) return {};
    auto job = std::move(jobs.front());
    jobs.pop();
    return job;
  }
};

WorkQueue::WorkQueue()
    : state_(std::make_shared<State>()), thread_([state = state_] {
        while (const auto job = state->next()) job();
      }) {}

WorkQueue::~WorkQueue() {
  {
    const std::scoped_lock lock(state_->mutex);
    state_->closed = true;
  }
  state_->posted.notify_one();
  // A job may have been the queue's last owner, and a thread cannot wait for itself.
  if (thread_.get_id() == std::this_thread::get_id())
    thread_.detach();
  else
    thread_.join();
}

void WorkQueue::post(std::function<void()> job) {
  {
    const std::scoped_lock lock(state_->mutex);
    state_->jobs.push(std::move(job));
  }
  state_->posted.notify_one();
}

void WorkQueue::drain() {
  const auto reached = std::make_shared<std::promise<void>>();
  post([reached] { reached->set_value(); });
  reached->get_future().wait();
}

}  // namespace opflow
