#include <opflow/scheduler/halo_exchange.hpp>

#include <fmt/core.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/peers.hpp>
#include <opflow/scheduler/profile.hpp>

namespace opflow {
namespace {

void exchange_faces(const Communicator& ranks, const HaloPlan& plan,
                    const std::shared_ptr<StagingBuffer>& staging) {
  const auto messages = [&](const HaloPlan::Direction& direction) {
    std::vector<Message> all;
    all.reserve(direction.messages.size());
    for (const auto& [rank, first, bytes] : direction.messages)
      all.push_back({rank, staging->memory().subspan(first, bytes)});
    return all;
  };
  const ProfileSpan span("messages of an exchange");
  constexpr double kBesideGpu = 0.1;
  ranks.impl().transfer(
      {messages(plan.send), messages(plan.receive), staging, staging->shares_cores() ? 0 : kBesideGpu});
}

/// Every rank combines all shares in the order of the ranks, so all get the same bits, in every run.
/// Without `how` it hands them on as they are.
void reduce_over_ranks(const Communicator& ranks, const HaloPlan& plan, const std::vector<Function>& how,
                       std::span<std::byte> memory) {
  const ProfileSpan span("messages of a reduction");
  const std::size_t bytes = plan.send.end;
  const auto shares =
      from_bytes<std::vector<std::int64_t>>(all_gather_alike(ranks, to_bytes(memory.first(bytes))));
  if (how.empty()) std::ranges::copy(std::as_bytes(std::span(shares)), &memory[bytes]);
  for (std::size_t i = 0, first = 0; i < how.size(); ++i) {
    const ArrayType& type = plan.arrays[i].type;
    std::vector<kernel::Word> terms(ranks.size());
    for (int c = 0; c < type.components; ++c) {
      for (std::size_t rank = 0; rank < terms.size(); ++rank)
        terms[rank] = kernel::load(&shares[(rank * bytes + first) / sizeof(std::int64_t)], c, type.dtype);
      kernel::store(&memory[bytes + first], c, type.dtype, kernel::fold(how[i], type.dtype, terms));
    }
    first += HaloPlan::padded(static_cast<std::size_t>(type.components) * size_of(type.dtype));
  }
}

}  // namespace

class HaloExchange::Collective : public Task {
 public:
  Collective(HaloExchange& shared, HaloPlan& plan) : shared_(shared), plan_(plan) {}

  int build() override {
    if (is_idle()) return 0;
    const std::scoped_lock lock(shared_.planning_);
    int compiled = 0;
    for (HaloPlan::Direction* direction : {&plan_.send, &plan_.receive})
      for (std::size_t i = 0; i < plan_.arrays.size(); ++i)
        compiled += direction->packers[i].load(shared_.backend_.processor(), plan_.arrays[i].type.dtype);
    // Pinning memory is slow, and better done before the run.
    shared_.give_back(shared_.take_staging(plan_.receive.end));
    return compiled;
  }

  void launch(const Instruction& instruction, std::span<const Binding> bindings, Half half) override {
    if (!is_idle()) half == Half::Early ? send(instruction, bindings) : unpack(instruction, bindings);
  }

  void await() override {
    if (!is_idle()) arrival_.get();
  }

  int kernel_count() const override { return is_idle() ? 0 : static_cast<int>(plan_.arrays.size()); }

  std::string describe() const override {
    if (!is_exchange()) return {};
    return fmt::format("messages from this rank {}, bytes {}", plan_.send.messages.size(), plan_.send.end);
  }

  /// The bytes are those of the messages.
  std::optional<kernel::Cost> cost() const override {
    return kernel::Cost{.bytes = static_cast<double>(plan_.send.end)};
  }

 private:
  bool is_exchange() const { return plan_.kind == Instruction::Kind::Exchange; }
  bool is_idle() const { return plan_.send.messages.empty(); }

  void send(const Instruction& instruction, std::span<const Binding> bindings) {
    staging_ = shared_.take_staging(plan_.receive.end);
    for (std::size_t i = 0; i < plan_.arrays.size(); ++i)
      plan_.send.packers[i].launch(*bindings[instruction.reads[i]].buffer, staging_->buffer());
    const auto job = std::make_shared<std::packaged_task<void()>>(
        [&ranks = shared_.channel_, &plan = plan_, staging = staging_, how = instruction.reductions,
         downloaded = staging_->download(plan_.send.end)] {
          downloaded->wait();
          plan.kind == Instruction::Kind::Exchange ? exchange_faces(ranks, plan, staging)
                                                   : reduce_over_ranks(ranks, plan, how, staging->memory());
          staging->upload(plan.send.end);
        });
    arrival_ = job->get_future();
    shared_.thread_.post([job] { (*job)(); });
  }

  void unpack(const Instruction& instruction, std::span<const Binding> bindings) {
    const std::vector<int>& targets = is_exchange() ? instruction.reads : instruction.writes;
    for (std::size_t i = 0; i < plan_.arrays.size(); ++i)
      plan_.receive.packers[i].launch(staging_->buffer(), *bindings[targets[i]].buffer);
    shared_.give_back(std::move(staging_));
  }

  HaloExchange& shared_;
  HaloPlan& plan_;
  // Between the halves.
  std::shared_ptr<StagingBuffer> staging_;
  std::future<void> arrival_;
};

HaloExchange::HaloExchange(const Space& space, Backend& backend)
    : space_(space), backend_(backend), channel_(new_channel(space.ranks)) {}

std::unique_ptr<Task> HaloExchange::prepare(const Program& program, const Instruction& instruction) {
  std::vector<HaloPlan::Array> arrays(instruction.reads.size());
  for (std::size_t i = 0; i < arrays.size(); ++i)
    arrays[i].type = program.variables[instruction.reads[i]].type;
  for (std::size_t i = 0; i < instruction.components.size(); ++i)
    arrays[i].components = instruction.components[i];
  const std::scoped_lock lock(planning_);
  for (HaloPlan& known : plans_)
    if (known.kind == instruction.kind && known.arrays == arrays)
      return std::make_unique<Collective>(*this, known);
  return std::make_unique<Collective>(*this, plans_.emplace_back(instruction.kind, arrays, space_, backend_));
}

std::shared_ptr<StagingBuffer> HaloExchange::take_staging(std::size_t bytes) {
  const std::scoped_lock lock(lending_);
  const auto fitting = idle_.find(bytes);
  return fitting == idle_.end() ? backend_.make_staging_buffer(bytes)
                                : std::move(idle_.extract(fitting).mapped());
}

void HaloExchange::give_back(std::shared_ptr<StagingBuffer> staging) {
  const std::scoped_lock lock(lending_);
  const std::size_t bytes = staging->memory().size();
  idle_.emplace(bytes, std::move(staging));
}

}  // namespace opflow
