#pragma once

#include <atomic>
#include <mutex>

#include <opflow/scheduler/processor.hpp>

namespace opflow {

/// What all discretizations and arrays on one device share: its processor, and a pool of its buffers. The
/// processor has one order of work, so anyone may reuse a buffer once its last user has been launched.
/// Safe from several threads.
class Context {
 public:
  /// One user of the pool. A buffer counts for the account that acquired it last, also while it is idle.
  struct Account {
    /// A buffer of this size or more is freed, and not kept, when its last owner lets go.
    std::size_t kept_below = SIZE_MAX;
    std::size_t bytes = 0;
    std::atomic<std::int64_t> peak_bytes = 0;
    /// Of buffers that the pool did not have.
    std::atomic<std::int64_t> allocations = 0;
  };

  /// Users' arrays have any sizes and no common end, so the pool keeps only those of at most this size. A
  /// driver takes longer to make such a buffer than to fill it.
  static constexpr std::size_t kSmallArrayBytes = 256;

  /// It must outlive its buffers.
  explicit Context(std::unique_ptr<Processor> processor) : processor_(std::move(processor)) {}

  Processor& processor() const { return *processor_; }
  const std::shared_ptr<Account>& arrays() const { return arrays_; }

  /// The bytes of all accounts' buffers.
  struct Usage {
    std::size_t busy = 0;
    std::size_t idle = 0;
  };
  Usage usage();

  /// Why the device has no room for buffers of so many bytes; empty if it has.
  std::string shortage(std::size_t total, std::size_t largest) const;
  /// A buffer with any contents. Throws a RunError if there is no room, even without all idle buffers.
  std::shared_ptr<Buffer> acquire(std::size_t bytes, const std::shared_ptr<Account>& account);
  /// Frees the account's idle buffers now, and its others as they are let go.
  void close(Account& account);

 private:
  // These four need the lock.
  std::unique_ptr<Buffer> take_idle(std::size_t bytes, Account& account);
  std::unique_ptr<Buffer> allocate(std::size_t bytes, Account& account);
  /// Of one account, or of all.
  void free_idle(const Account* only = nullptr);
  void count(Account& account, std::int64_t bytes);

  void take_back(std::unique_ptr<Buffer> buffer, std::size_t bytes, Account& account) noexcept;

  std::unique_ptr<Processor> processor_;
  std::shared_ptr<Account> arrays_{new Account{.kept_below = kSmallArrayBytes + 1}};
  std::mutex mutex_;
  std::multimap<std::pair<std::size_t, Account*>, std::unique_ptr<Buffer>> idle_;
  /// Of all accounts together.
  std::size_t bytes_ = 0;
};

}  // namespace opflow
