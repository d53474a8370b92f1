// The processes that share one computation.
#pragma once

#include <functional>
#include <memory>
#include <type_traits>
#include <vector>

namespace opflow {

/// Copies stand for the same processes. A *collective* call is one that all of them make, in the same order
/// and from one thread at a time.
class Communicator {
 public:
  /// This process alone. world() and from_mpi() give the others.
  Communicator();

  int rank() const;
  int size() const;

  /// Collective. Every rank's value, by rank.
  template <class T>
    requires std::is_trivially_copyable_v<T> && (!std::is_same_v<T, bool>)
  std::vector<T> all_gather(const T& own) const {
    std::vector<T> all(size());
    all_gather(&own, sizeof(T), all.data());
    return all;
  }

  /// Collective. Runs `action`, which makes no collective call. If it throws on any rank, every rank throws
  /// the error of the lowest of those, and the communicator can still be used.
  void agree(const std::function<void()>& action) const;

  /// Collective. The same for a whole program: the ranks that wait for one that has failed are woken. After
  /// an error, every collective call throws it again.
  void guard(const std::function<void()>& program) const;

  // For opflow's own use.
  struct Impl;
  explicit Communicator(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}
  const Impl& impl() const { return *impl_; }

 private:
  void all_gather(const void* own, std::size_t bytes, void* all) const;

  std::shared_ptr<const Impl> impl_;
};

}  // namespace opflow
