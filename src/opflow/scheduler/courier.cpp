#include <opflow/scheduler/courier.hpp>

#include <algorithm>
#include <utility>

#include <opflow/core/base/collectives.hpp>

namespace opflow {
namespace {

/// An integer dtype of the same size, so that few kernels serve all.
DType bits_of(DType dtype) {
  switch (size_of(dtype)) {
    case 1: return DType::UInt8;
    case 2: return DType::Int16;
    case 4: return DType::Int32;
    default: return DType::Int64;
  }
}

/// The table has a source and a target for each entry.
code::Procedure move_entries(DType dtype, DType index, int group_size) {
  code::Builder code(group_size);
  const code::Term from = code.parameter("from", {dtype, 1, code::Memory::GlobalReadOnly});
  const code::Term to = code.parameter("to", {dtype, 1, code::Memory::Global});
  const code::Term table = code.parameter("table", {index, 1, code::Memory::GlobalReadOnly});
  const code::Term count = code.parameter("count", {DType::Int64});
  const code::Term i =
      code.let("i", code::convert(code::group_id(), {DType::Int64}) * group_size + code::local_id());
  code.when(i < count, [&] { code.assign(to[table[i * 2 + 1]], from[table[i * 2]]); });
  return code.finish();
}

template <class Index>
std::unique_ptr<Buffer> upload_table(Processor& processor, const std::vector<Route::Move>& moves,
                                     bool is_outgoing) {
  std::vector<Index> table;
  table.reserve(2 * moves.size());
  for (const auto& [in_array, in_mailbox] : moves) {
    table.push_back(static_cast<Index>(is_outgoing ? in_array : in_mailbox));
    table.push_back(static_cast<Index>(is_outgoing ? in_mailbox : in_array));
  }
  std::unique_ptr<Buffer> buffer = processor.allocate(table.size() * sizeof(Index));
  processor.write(*buffer, 0, std::as_bytes(std::span(table)));
  return buffer;
}

}  // namespace

Mover::Mover(Processor& processor, DType dtype, const std::vector<Route::Move>& moves, bool is_outgoing)
    : count_(std::ssize(moves)), group_size_(std::min(processor.traits().max_group_size, 256)) {
  const bool is_wide = std::ranges::any_of(
      moves, [](const Route::Move& move) { return std::max(move.first, move.second) > INT32_MAX; });
  table_ = is_wide ? upload_table<std::int64_t>(processor, moves, is_outgoing)
                   : upload_table<std::int32_t>(processor, moves, is_outgoing);
  kernel_ = processor.load(move_entries(bits_of(dtype), is_wide ? DType::Int64 : DType::Int32, group_size_));
  // Some drivers finish compiling at the first launch. One that moves nothing keeps that out of the run.
  const std::array<Loaded::Argument, 4> nothing{{{}, {}, {}, {nullptr, {.integer = 0}}}};
  kernel_->launch({(count_ + group_size_ - 1) / group_size_, 1, 1}, nothing);
  processor.mark()->wait();
}

void Mover::launch(const Buffer& from, const Buffer& to) const {
  const std::array<Loaded::Argument, 4> arguments{
      {{&from}, {&to}, {table_.get()}, {nullptr, {.integer = count_}}}};
  kernel_->launch({(count_ + group_size_ - 1) / group_size_, 1, 1}, arguments);
}

Courier::Courier(const Space& space, Backend& backend)
    : space_(space), backend_(backend), channel_(new_channel(space.mesh.communicator())) {}

const Conveyor& Courier::conveyor(const std::vector<Cargo>& cargo, int& compiled) {
  const std::scoped_lock lock(building_);
  if (const auto known = std::ranges::find(conveyors_, cargo, &Conveyor::cargo); known != conveyors_.end())
    return *known;

  const bool is_uniform = cargo.front().type.extent == kernel::Extent::Uniform;
  Conveyor made{cargo, is_uniform ? uniform_route(cargo) : face_route(cargo, space_, backend_)};
  const auto load = [&](Route::Way& way, std::vector<Mover>& movers, bool is_outgoing) {
    const auto moves = std::exchange(way.moves, {});
    for (std::size_t i = 0; i < cargo.size(); ++i)
      compiled += movers.emplace_back(backend_.processor(), cargo[i].type.dtype, moves[i], is_outgoing)
                      .was_compiled();
  };
  load(made.route.out, made.packers, true);
  load(made.route.in, made.unpackers, false);
  give_back(take_mailbox(made.route.in.end));  // Pinning memory is slow, and better done before the run.
  return conveyors_.emplace_back(std::move(made));
}

std::shared_ptr<Mailbox> Courier::take_mailbox(std::size_t bytes) {
  const std::scoped_lock lock(lending_);
  const auto fitting = idle_.find(bytes);
  return fitting == idle_.end() ? backend_.make_mailbox(bytes) : std::move(idle_.extract(fitting).mapped());
}

void Courier::give_back(std::shared_ptr<Mailbox> mailbox) {
  const std::scoped_lock lock(lending_);
  const std::size_t bytes = mailbox->memory().size();
  idle_.emplace(bytes, std::move(mailbox));
}

std::future<void> Courier::post(std::function<void(const Communicator&)> job) {
  const auto task = std::make_shared<std::packaged_task<void(const Communicator&)>>(std::move(job));
  std::future<void> done = task->get_future();
  thread_.post([task, this] { (*task)(channel_); });
  return done;
}

}  // namespace opflow
