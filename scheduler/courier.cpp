#include <opflow/scheduler/courier.hpp>

#include <algorithm>
#include <utility>

#include <opflow/core/base/collectives.hpp>

namespace opflow {

Courier::Courier(const Space& space, Backend& backend)
    : space_(space), backend_(backend), channel_(new_channel(space.mesh.communicator())) {}

const Conveyor& Courier::conveyor(const Consignment& consignment, int& compiled) {
  const std::scoped_lock lock(building_);
  const auto known = std::ranges::find(conveyors_, consignment, &Conveyor::consignment);
  if (known != conveyors_.end()) return *known;

  Conveyor made{consignment, route_of(consignment, space_, backend_)};
  const auto load = [&](Route::Way& way, std::vector<std::unique_ptr<Mover>>& movers) {
    for (auto& moves : std::exchange(way.moves, {})) {
      movers.push_back(backend_.make_mover(consignment.cargo[movers.size()].type.dtype, std::move(moves)));
      compiled += movers.back()->was_compiled();
    }
  };
  load(made.route.out, made.packers);
  load(made.route.in, made.unpackers);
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
