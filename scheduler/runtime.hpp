#pragma once

#include <opflow/core/base/memo.hpp>
#include <opflow/scheduler/backend.hpp>
#include <opflow/scheduler/context.hpp>

namespace opflow {

class HaloExchange;

/// One space in a device's context: its backend, its account in the pool, and counts of what it has done.
/// Safe from several threads.
class Runtime {
 public:
  struct Counts {
    std::atomic<std::int64_t> launches = 0;
    std::atomic<std::int64_t> builds = 0;
    std::atomic<double> compile_seconds = 0;
    std::atomic<double> schedule_seconds = 0;
  };

  Runtime(Context& context, std::unique_ptr<Backend> backend, std::unique_ptr<Backend> interpreter);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  Context& context() const { return context_; }
  const Space& space() const { return backend_->space(); }
  Backend& backend() const { return *backend_; }
  /// The host's backend for the same space. Null if all work is to run on the device.
  Backend* interpreter() const { return interpreter_.get(); }
  /// Only on several ranks.
  HaloExchange& halo_exchange() const { return *halo_exchange_; }
  Counts& counts() { return counts_; }
  Context::Account& account() const { return *account_; }

  /// Throws an InputError, with the sizes, unless the device has room for arrays of so many bytes.
  void require(std::size_t total, std::size_t largest) const;
  /// A buffer with any contents. It returns to the pool when its last owner lets go.
  std::shared_ptr<Buffer> acquire(std::size_t bytes) { return context_.acquire(bytes, account_); }
  std::shared_ptr<Buffer> upload(const ArrayType& type, std::span<const double> values);

  /// Launches a conversion of each segment. The first with these sides and this name is built and kept, after
  /// `complete` has added the tables of its block.
  void convert(std::vector<Conversion> outlines, const Buffer& from, std::int64_t first, Buffer& to,
               const std::string& name, const std::function<void(Conversion&, int block)>& complete);

  /// The faces of those that have been looked up, by name.
  Memo<std::string, std::vector<std::int64_t>> boundaries;

 private:
  Context& context_;
  std::shared_ptr<Context::Account> account_ = std::make_shared<Context::Account>();
  std::unique_ptr<Backend> backend_;
  std::unique_ptr<Backend> interpreter_;

  std::unique_ptr<HaloExchange> halo_exchange_;
  Counts counts_;
  Memo<std::tuple<Indexing, Indexing, std::int64_t, std::string>, std::unique_ptr<Converter>> converters_;
};

}  // namespace opflow
