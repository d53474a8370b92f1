#include <opflow/scheduler/collective_task.hpp>

#include <fmt/core.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/team.hpp>
#include <opflow/scheduler/courier.hpp>
#include <opflow/scheduler/profile.hpp>

namespace opflow {
namespace {

Consignment consignment_of(const Program& program, const Instruction& instruction) {
  Consignment consignment{instruction.kind};
  for (const int v : instruction.reads) consignment.cargo.push_back({program.variables[v].type});
  for (std::size_t i = 0; i < instruction.components.size(); ++i)
    consignment.cargo[i].components = instruction.components[i];
  return consignment;
}

void exchange_faces(const Communicator& ranks, const Route& route, const std::shared_ptr<Mailbox>& mailbox) {
  const auto messages = [&](const Route::Way& way) {
    std::vector<Message> all;
    all.reserve(way.messages.size());
    for (const auto& [rank, first, bytes] : way.messages)
      all.push_back({rank, mailbox->memory().subspan(first, bytes)});
    return all;
  };
  const ProfileSpan span("messages of an exchange");
  constexpr double kBesideGpu = 0.1;
  ranks.impl().transfer(
      {messages(route.out), messages(route.in), mailbox, mailbox->shares_cores() ? 0 : kBesideGpu});
}

/// Every rank combines all shares in the order of the ranks, so all get the same bits, in every run.
/// Without `how` it hands them on as they are.
void reduce_over_ranks(const Communicator& ranks, const Conveyor& conveyor, const std::vector<Function>& how,
                       Mailbox& mailbox) {
  const ProfileSpan span("messages of a reduction");
  const std::size_t bytes = conveyor.route.out.end;
  const auto shares =
      from_bytes<std::vector<std::int64_t>>(all_gather_alike(ranks, to_bytes(mailbox.memory().first(bytes))));
  if (how.empty()) std::ranges::copy(std::as_bytes(std::span(shares)), &mailbox.memory()[bytes]);
  for (std::size_t i = 0, first = 0; i < how.size(); ++i) {
    const ArrayType& type = conveyor.consignment.cargo[i].type;
    std::vector<kernel::Word> terms(ranks.size());
    for (int c = 0; c < type.components; ++c) {
      for (std::size_t rank = 0; rank < terms.size(); ++rank)
        terms[rank] = kernel::load(&shares[(rank * bytes + first) / sizeof(std::int64_t)], c, type.dtype);
      kernel::store(&mailbox.memory()[bytes + first], c, type.dtype, kernel::fold(how[i], type.dtype, terms));
    }
    first += Route::padded(static_cast<std::size_t>(type.components) * size_of(type.dtype));
  }
}

class CollectiveTask : public Task {
 public:
  CollectiveTask(Runtime& runtime, const Program& program, const Instruction& instruction)
      : runtime_(runtime),
        consignment_(consignment_of(program, instruction)),
        is_exchange_(instruction.kind == Instruction::Kind::Exchange),
        is_idle_(is_exchange_ && runtime.space().mesh.halo().neighbours.empty()) {}

  int build() override {
    int compiled = 0;
    if (!is_idle_) conveyor_ = &runtime_.courier().conveyor(consignment_, compiled);
    return compiled;
  }

  void launch(const Instruction& instruction, std::span<const Binding> bindings, Half half) override {
    if (!is_idle_) half == Half::Early ? send(instruction, bindings) : unpack(instruction, bindings);
  }

  void await() override {
    if (!is_idle_) arrival_.get();
  }

  int kernel_count() const override { return is_idle_ ? 0 : static_cast<int>(consignment_.cargo.size()); }

  std::string describe() const override {
    if (!is_exchange_) return {};
    const Route::Way out = route_of(consignment_, runtime_.space(), runtime_.backend()).out;
    return fmt::format("messages from this rank {}, bytes {}", out.messages.size(), out.end);
  }

  /// The bytes are those of the messages.
  std::optional<kernel::Cost> cost() const override {
    return kernel::Cost{.bytes = is_idle_ ? 0 : static_cast<double>(conveyor_->route.out.end)};
  }

 private:
  void send(const Instruction& instruction, std::span<const Binding> bindings) {
    mailbox_ = runtime_.courier().take_mailbox(conveyor_->route.in.end);
    for (std::size_t i = 0; i < consignment_.cargo.size(); ++i)
      conveyor_->packers[i]->launch(*bindings[instruction.reads[i]].buffer, mailbox_->buffer());
    const std::shared_ptr<Event> fetched = mailbox_->fetch(conveyor_->route.out.end);
    arrival_ = runtime_.courier().post([&conveyor = *conveyor_, mailbox = mailbox_, fetched,
                                        how = instruction.reductions](const Communicator& ranks) {
      fetched->wait();
      conveyor.consignment.kind == Instruction::Kind::Exchange
          ? exchange_faces(ranks, conveyor.route, mailbox)
          : reduce_over_ranks(ranks, conveyor, how, *mailbox);
      mailbox->deliver(conveyor.route.out.end);
    });
  }

  void unpack(const Instruction& instruction, std::span<const Binding> bindings) {
    const std::vector<int>& targets = is_exchange_ ? instruction.reads : instruction.writes;
    for (std::size_t i = 0; i < consignment_.cargo.size(); ++i)
      conveyor_->unpackers[i]->launch(mailbox_->buffer(), *bindings[targets[i]].buffer);
    runtime_.courier().give_back(std::move(mailbox_));
  }

  Runtime& runtime_;
  Consignment consignment_;
  bool is_exchange_;
  bool is_idle_;
  const Conveyor* conveyor_ = nullptr;
  // Between the halves.
  std::shared_ptr<Mailbox> mailbox_;
  std::future<void> arrival_;
};

}  // namespace

std::unique_ptr<Task> make_collective_task(Runtime& runtime, const Program& program,
                                           const Instruction& instruction) {
  return std::make_unique<CollectiveTask>(runtime, program, instruction);
}

}  // namespace opflow
