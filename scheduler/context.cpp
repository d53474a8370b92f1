#include <opflow/scheduler/context.hpp>

#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {

Context::Usage Context::usage() {
  const std::scoped_lock lock(mutex_);
  std::size_t idle = 0;
  for (const auto& [key, buffer] : idle_) idle += key.first;
  return {bytes_ - idle, idle};
}

std::string Context::shortage(std::size_t total, std::size_t largest) const {
  const Capacity memory = processor_->capacity();
  const auto text = [](auto bytes) { return size_text(static_cast<double>(bytes)); };
  if (std::cmp_greater(total, memory.total))
    return fmt::format("{} of memory are needed, but the device has {}", text(total), text(memory.total));
  if (std::cmp_greater(largest, memory.largest_buffer))
    return fmt::format("an array of {} is needed, but the device's limit for one is {}", text(largest),
                       text(memory.largest_buffer));
  return {};
}

std::shared_ptr<Buffer> Context::acquire(std::size_t bytes, const std::shared_ptr<Account>& account) {
  std::unique_lock lock(mutex_);
  std::unique_ptr<Buffer> buffer = take_idle(bytes, *account);
  try {
    if (!buffer) buffer = allocate(bytes, *account);
  } catch (const RunError&) {
    free_idle();
    buffer = allocate(bytes, *account);
  }
  count(*account, static_cast<std::int64_t>(bytes));
  lock.unlock();
  return {buffer.release(), [this, bytes, account](Buffer* released) {
            take_back(std::unique_ptr<Buffer>(released), bytes, *account);
          }};
}

void Context::close(Account& account) {
  const std::scoped_lock lock(mutex_);
  account.kept_below = 0;
  free_idle(&account);
}

/// The account's own come first, so that its peak does not depend on what others do. Of those it takes the
/// latest, which may still be in a cache.
std::unique_ptr<Buffer> Context::take_idle(std::size_t bytes, Account& account) {
  const auto [first, end] = idle_.equal_range({bytes, &account});
  const auto found = first != end ? std::prev(end) : idle_.lower_bound({bytes, nullptr});
  if (found == idle_.end() || found->first.first != bytes) return nullptr;
  count(*found->first.second, -static_cast<std::int64_t>(bytes));
  return std::move(idle_.extract(found).mapped());
}

/// Systems and drivers promise more than they have, and kill the process when it comes to use it.
std::unique_ptr<Buffer> Context::allocate(std::size_t bytes, Account& account) {
  if (const std::string cause = shortage(bytes_ + bytes, bytes); !cause.empty())
    throw RunError("out of memory", cause, kUseLessMemory);
  std::unique_ptr<Buffer> buffer = processor_->allocate(bytes);
  ++account.allocations;
  return buffer;
}

void Context::free_idle(const Account* only) {
  std::erase_if(idle_, [&](const auto& idle) {
    const auto [bytes, account] = idle.first;
    if (only && account != only) return false;
    count(*account, -static_cast<std::int64_t>(bytes));
    return true;
  });
}

void Context::count(Account& account, std::int64_t bytes) {
  bytes_ += bytes;
  account.bytes += bytes;
  account.peak_bytes = std::max<std::int64_t>(account.peak_bytes, account.bytes);
}

void Context::take_back(std::unique_ptr<Buffer> buffer, std::size_t bytes, Account& account) noexcept {
  const std::scoped_lock lock(mutex_);
  try {
    if (bytes < account.kept_below) return void(idle_.emplace(std::pair(bytes, &account), std::move(buffer)));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): then it is freed too.
  }
  count(account, -static_cast<std::int64_t>(bytes));
}

}  // namespace opflow
