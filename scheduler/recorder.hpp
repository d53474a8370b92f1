#pragma once

#include <deque>
#include <mutex>
#include <thread>

#include <opflow/core/kernel/cost.hpp>
#include <opflow/scheduler/backend.hpp>
#include <opflow/scheduler/profile.hpp>

namespace opflow {

/// What a Profiler has seen. Safe from several threads.
class Recorder {
 public:
  /// Null unless a Profiler is alive.
  static std::shared_ptr<Recorder> active();

  explicit Recorder(std::size_t most_events) : most_events_(most_events) {}

  /// The row for one of a program's instructions. Programs that are compiled again share their rows.
  int row(const Program& program, int instruction, Half half, const kernel::Cost& cost);
  void add_launch(int row, const Backend& device, std::future<Interval> time);
  void add_span(const std::string& name, Interval time);
  Profile profile();

 private:
  struct Pending {
    int row;
    int track;
    std::future<Interval> time;
  };

  /// The cost of one launch, and the name of its events.
  struct Row {
    kernel::Cost cost;
    int name;
  };

  int name(const std::string& text);
  template <class Key>
  int track(std::map<Key, int>& known, Key key, std::string_view kind);
  void settle(std::size_t keep);
  void add_event(int name, int track, Interval time);

  std::size_t most_events_;
  double origin_ = Interval::now();
  std::mutex mutex_;
  Profile profile_;
  std::deque<Pending> pending_;
  std::vector<Row> rows_;
  std::map<std::string, int> row_numbers_, names_, activities_;
  std::map<const Backend*, int> devices_;
  std::map<std::thread::id, int> threads_;
};

}  // namespace opflow
