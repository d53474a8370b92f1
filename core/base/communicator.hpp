// The processes that share one computation.
#pragma once

#include <functional>
#include <memory>
#include <type_traits>
#include <vector>

#include <opflow/core/base/export.hpp>

OPFLOW_BEGIN_API

/// The processes, or ranks, that share a computation. Copies stand for the same processes. All of them must
/// make each *collective* call, in the same order and from one thread at a time.
class Communicator {
 public:
  /// This process alone.
  Communicator();

  int rank() const;
  int size() const;

  /// Every rank's value, in order. Collective.
  template <class T>
    requires std::is_trivially_copyable_v<T> && (!std::is_same_v<T, bool>)
  std::vector<T> all_gather(const T& own) const {
    std::vector<T> all(size());
    all_gather(&own, sizeof(T), all.data());
    return all;
  }

  /// Throws any rank's error on all; `action` makes no collective call. If several ranks fail, the lowest
  /// one's error is thrown. The communicator can still be used. Collective.
  void agree(const std::function<void()>& action) const;

  /// Does the same for a whole program. Ranks that wait for a failed one are woken. After an error, every
  /// collective call throws it again. Collective.
  void guard(const std::function<void()>& program) const;

  struct OPFLOW_INTERNAL Impl;
  explicit Communicator(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}
  const Impl& impl() const { return *impl_; }

 private:
  void all_gather(const void* own, std::size_t bytes, void* all) const;

  std::shared_ptr<const Impl> impl_;
};

OPFLOW_END_API
