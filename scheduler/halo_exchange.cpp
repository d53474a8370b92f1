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
  Collective(HaloExchange& shared, const Program& program, const Instruction& instruction)
      : shared_(shared),
        kind_(instruction.kind),
        is_idle_(is_exchange() && shared.space_.mesh->halo().neighbours.empty()) {
    for (const int v : instruction.reads) arrays_.push_back({program.variables[v].type});
    for (std::size_t i = 0; i < instruction.components.size(); ++i)
      arrays_[i].components = instruction.components[i];
  }

  int build() override {
    if (is_idle_) return 0;
    const std::scoped_lock lock(shared_.planning_);
    for (const HaloPlan& known : shared_.plans_)
      if (known.kind == kind_ && known.arrays == arrays_) plan_ = &known;
    if (plan_) return 0;
    HaloPlan plan = make_plan();
    const int compiled = plan.load(shared_.backend_);
    // Pinning memory is slow, and better done before the run.
    shared_.give_back(shared_.take_staging(plan.receive.end));
    plan_ = &shared_.plans_.emplace_back(std::move(plan));
    return compiled;
  }

  void launch(const Instruction& instruction, std::span<const Binding> bindings, Half half) override {
    if (!is_idle_) half == Half::Early ? send(instruction, bindings) : unpack(instruction, bindings);
  }

  void await() override {
    if (!is_idle_) arrival_.get();
  }

  int kernel_count() const override { return is_idle_ ? 0 : static_cast<int>(arrays_.size()); }

  std::string describe() const override {
    if (!is_exchange()) return {};
    const HaloPlan plan = make_plan();
    return fmt::format("messages from this rank {}, bytes {}", plan.send.messages.size(), plan.send.end);
  }

  /// The bytes are those of the messages.
  std::optional<kernel::Cost> cost() const override {
    return kernel::Cost{.bytes = is_idle_ ? 0 : static_cast<double>(plan_->send.end)};
  }

 private:
  bool is_exchange() const { return kind_ == Instruction::Kind::Exchange; }
  HaloPlan make_plan() const { return {kind_, arrays_, shared_.space_, shared_.backend_}; }

  void send(const Instruction& instruction, std::span<const Binding> bindings) {
    staging_ = shared_.take_staging(plan_->receive.end);
    for (std::size_t i = 0; i < arrays_.size(); ++i)
      plan_->send.packers[i]->launch(*bindings[instruction.reads[i]].buffer, staging_->buffer());
    const auto job = std::make_shared<std::packaged_task<void()>>(
        [&ranks = shared_.channel_, &plan = *plan_, staging = staging_, how = instruction.reductions,
         downloaded = staging_->download(plan_->send.end)] {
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
    for (std::size_t i = 0; i < arrays_.size(); ++i)
      plan_->receive.packers[i]->launch(staging_->buffer(), *bindings[targets[i]].buffer);
    shared_.give_back(std::move(staging_));
  }

  HaloExchange& shared_;
  Instruction::Kind kind_;
  bool is_idle_;
  std::vector<HaloPlan::Array> arrays_;
  const HaloPlan* plan_ = nullptr;
  // Between the halves.
  std::shared_ptr<StagingBuffer> staging_;
  std::future<void> arrival_;
};

HaloExchange::HaloExchange(const Space& space, Backend& backend)
    : space_(space), backend_(backend), channel_(new_channel(space.ranks)) {}

std::unique_ptr<Task> HaloExchange::prepare(const Program& program, const Instruction& instruction) {
  return std::make_unique<Collective>(*this, program, instruction);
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
