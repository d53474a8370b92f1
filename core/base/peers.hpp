#pragma once

#include <atomic>
#include <limits>
#include <map>
#include <mutex>

#include <opflow/core/base/communicator.hpp>
#include <opflow/core/base/stopwatch.hpp>
#include <opflow/core/base/transport.hpp>

namespace opflow {

/// An exception as text, which other ranks can throw again.
std::string encode_error(const std::exception_ptr& error);
/// That of what `action` throws. Empty if it throws nothing.
std::string error_of(const std::function<void()>& action);
/// The message starts with `rank`, if that is given.
[[noreturn]] void throw_encoded(const std::string& error, std::optional<int> rank = {});

/// Several ranks, and what this one knows of their failures. No wait of its outlasts the rank waited for.
/// Safe from several threads.
class Peers {
 public:
  /// The channel on which ranks compare their errors. It alone still works after a failure.
  static constexpr int kSettling = 0;
  static constexpr int kMain = 1;

  explicit Peers(std::shared_ptr<Transport> transport) : transport_(std::move(transport)) {}

  /// The channel is *busy* while `user` lives: another thread may then send on it, even when the caller has
  /// reached the end of a guard. Returns whether this is its first use.
  bool use_channel(int channel, const std::shared_ptr<const void>& user);
  std::vector<int> busy_channels();
  /// All ranks have met at the end of a guard.
  void end_guard() { ++guards_ended_; }
  /// Waits until all have arrived. Throws the first failure that this rank has had or heard of.
  void transfer(int channel, const Messages& messages);

  /// Records an error, unless there is an earlier one. The others are told of it if this rank still waits for
  /// them after `patience` seconds: an error that all ranks have then costs no messages.
  void fail(const std::string& error, double patience = 0);
  /// The first failure, if it was this rank's.
  std::string own_failure();

 private:
  struct Failure {
    Notice notice;
    double patience = 0;
    bool is_known = false;
    Stopwatch age;
  };

  /// A rank that waits at the end of a guard, or has ended for good, and sends only on its busy channels.
  struct Absence {
    /// Counts from 1.
    int guard = kForGood;
    std::vector<int> busy;
    Stopwatch age;
  };
  static constexpr int kForGood = std::numeric_limits<int>::max();

  void watch(int channel, const Delivery& delivery, double waited);
  void refuse_to_wait_in_vain(int channel, const Delivery& delivery) const;
  void announce_absence();
  void take_notices();
  void announce_if_due();
  bool is_own(const Failure& failure) const { return failure.notice.rank == transport_->rank(); }
  [[noreturn]] void throw_failure() const;

  std::shared_ptr<Transport> transport_;
  std::recursive_mutex mutex_;
  std::optional<Failure> failure_;
  /// By channel.
  std::map<int, std::weak_ptr<const void>> users_;
  std::atomic<int> guards_ended_ = 0;
  int guard_announced_ = 0;
  /// By rank.
  std::map<int, Absence> absences_;
};

struct Communicator::Impl {
  /// Null for a process that is alone.
  std::shared_ptr<Peers> peers;
  int rank = 0;
  int size = 1;
  int channel = Peers::kMain;

  void transfer(const Messages& messages) const { peers->transfer(channel, messages); }
};

Communicator communicator_on(const std::shared_ptr<Transport>& transport);

}  // namespace opflow
