#pragma once

#include <atomic>
#include <mutex>

#include <opflow/scheduler/backend.hpp>

namespace opflow {

class HaloExchange;

/// A backend, with a pool of its buffers and counts of what it has done. Safe from several threads.
class Runtime : public std::enable_shared_from_this<Runtime> {
 public:
  struct Counts {
    std::atomic<std::int64_t> launches = 0;
    std::atomic<std::int64_t> builds = 0;
    std::atomic<std::int64_t> allocations = 0;
    std::atomic<std::int64_t> peak_bytes = 0;
    std::atomic<double> compile_seconds = 0;
    std::atomic<double> schedule_seconds = 0;
  };

  Runtime(Space space, std::unique_ptr<Backend> backend);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  const Space& space() const { return space_; }
  Backend& backend() const { return *backend_; }
  /// Only on several ranks.
  HaloExchange& halo_exchange() const { return *halo_exchange_; }
  Counts& counts() { return counts_; }

  /// Throws an InputError, with the sizes, unless the device has room for arrays of so many bytes.
  void require(std::size_t total, std::size_t largest) const;
  /// A buffer with any contents. It returns to the pool when its last owner lets go.
  std::shared_ptr<Buffer> acquire(std::size_t bytes);
  std::shared_ptr<Buffer> upload(const ArrayType& type, std::span<const double> values);
  /// Frees the buffers that nothing holds.
  void trim();

 private:
  std::unique_ptr<Buffer> take_idle(std::size_t bytes);
  void take_back(std::unique_ptr<Buffer> buffer, std::size_t bytes) noexcept;
  std::unique_ptr<Buffer> allocate_within_memory(std::size_t bytes);
  std::unique_ptr<Buffer> allocate(std::size_t bytes);

  Space space_;
  std::unique_ptr<Backend> backend_;
  std::unique_ptr<HaloExchange> halo_exchange_;
  Counts counts_;
  std::mutex mutex_;
  std::map<std::size_t, std::vector<std::unique_ptr<Buffer>>> idle_;
  std::size_t held_bytes_ = 0;
};

}  // namespace opflow
