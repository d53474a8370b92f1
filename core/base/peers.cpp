#include <opflow/core/base/peers.hpp>

#include <algorithm>
#include <array>
#include <sstream>
#include <thread>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/diagnostics.hpp>

namespace opflow {
namespace {

/// In seconds: for the last messages of a rank that has ended, and for a rank to notice a failure.
constexpr double kLongestFlight = 3;
constexpr double kLongestSettling = 60;
/// In seconds: ranks that reach the end of a guard within this time tell each other nothing.
constexpr double kQuietWait = 1;

/// Starts a notice of absence, as other letters start errors. The guard and the busy channels follow.
constexpr char kAbsent = 'A';

/// The letter of its kind, and its parts. Each ends at a null character, as what() does.
std::string encoded(char kind, const Error& error) {
  return fmt::format("{1}{2}{0}{3}{0}{4}", '\0', kind, error.place().c_str(), error.cause().c_str(),
                     error.hint().c_str());
}

Error decoded(const std::string& text) {
  std::istringstream in(text.substr(1));
  std::array<std::string, 3> parts;
  for (std::string& part : parts) std::getline(in, part, '\0');
  return {parts[0], parts[1], parts[2]};
}

}  // namespace

void refuse_message(int rank) {
  throw RunError("", fmt::format("rank {} has sent another message than the one expected", rank),
                 "make the same calls on all ranks, in the same order");
}

bool pause_after(double seconds) {
  constexpr double kSpinning = 200e-6, kLongestSleep = 1e-3;
  if (seconds < kSpinning) {
    std::this_thread::yield();
    return false;
  }
  std::this_thread::sleep_for(std::chrono::duration<double>(std::min(seconds / 16, kLongestSleep)));
  return true;
}

std::string encode_error(const std::exception_ptr& error) try {
  std::rethrow_exception(error);
} catch (const TypeError& known) {
  return encoded('T', known);
} catch (const InputError& known) {
  return encoded('I', known);
} catch (const InternalError& known) {
  return encoded('F', known);
} catch (const Error& known) {
  return encoded('R', known);
} catch (const std::bad_alloc&) {
  return encoded('R', {"", "out of memory", "use more nodes, a coarser mesh, a lower order or float32"});
} catch (const std::exception& other) {
  return encoded('R', Error(other.what()));
} catch (...) {
  return encoded('R', Error("an exception of an unknown type was thrown"));
}

std::string error_of(const std::function<void()>& action) try {
  action();
  return {};
} catch (...) {
  return encode_error(std::current_exception());
}

void throw_encoded(const std::string& error, std::optional<int> rank) {
  const Error inner = decoded(error);
  const bool names_rank = (inner.place().empty() ? inner.cause() : inner.place()).starts_with("rank ");
  const std::string outer = rank && !names_rank ? fmt::format("rank {}", *rank) : "";
  switch (error.front()) {
    case 'T': throw TypeError(outer, inner);
    case 'I': throw InputError(outer, inner);
    case 'F': throw InternalError(outer, inner);
    default: throw RunError(outer, inner);
  }
}

bool Peers::use_channel(int channel, const std::shared_ptr<const void>& user) {
  const std::scoped_lock lock(mutex_);
  return users_.insert_or_assign(channel, user).second;
}

std::vector<int> Peers::busy_channels() {
  const std::scoped_lock lock(mutex_);
  std::vector<int> busy;
  for (const auto& [channel, user] : users_)
    if (!user.expired()) busy.push_back(channel);
  return busy;
}

void Peers::transfer(int channel, const Messages& messages) {
  if (const std::scoped_lock lock(mutex_); failure_ && channel != kSettling) throw_failure();
  try {
    const std::unique_ptr<Delivery> delivery = transport_->start(channel, messages);
    for (const Stopwatch waited; !delivery->done();)
      if (pause_after(waited.seconds() - messages.eagerness) || waited.seconds() > kQuietWait)
        watch(channel, *delivery, waited.seconds());
  } catch (const RunError&) {
    const std::scoped_lock lock(mutex_);
    fail(encode_error(std::current_exception()));
    throw_failure();
  }
}

void Peers::watch(int channel, const Delivery& delivery, double waited) {
  const std::scoped_lock lock(mutex_);
  take_notices();
  if (waited > kLongestFlight) refuse_to_wait_in_vain(channel, delivery);
  if (waited > kQuietWait && channel == kSettling && !failure_) announce_absence();
  if (!failure_) return;
  announce_if_due();
  if (channel != kSettling) throw_failure();
  if (!is_own(*failure_) || failure_->age.seconds() < kLongestSettling) return;
  fmt::print(stderr, "rank {}: {}\nThe other ranks do not answer, and are killed.\n", failure_->notice.rank,
             decoded(failure_->notice.text).what());
  transport_->abort();
}

void Peers::refuse_to_wait_in_vain(int channel, const Delivery& delivery) const {
  for (const auto& [rank, absence] : absences_) {
    if (absence.age.seconds() < kLongestFlight || !delivery.waits_for(rank)) continue;
    if (absence.guard == kForGood)
      throw RunError("", fmt::format("rank {} has ended, but others still wait for it", rank),
                     "look for its error, or for a call that only some of the ranks make");
    if (absence.guard > guards_ended_ && channel != kSettling &&
        std::ranges::count(absence.busy, channel) == 0)
      throw RunError("",
                     fmt::format("rank {} has reached the end of guard(), but rank {} still waits for it",
                                 rank, transport_->rank()),
                     "make the same calls on all ranks: compute a value on all, and only print it on one");
  }
}

void Peers::announce_absence() {
  const int guard = guards_ended_ + 1;
  if (std::exchange(guard_announced_, guard) == guard) return;
  transport_->announce(kAbsent + to_bytes(std::vector{guard}) + to_bytes(busy_channels()));
}

void Peers::take_notices() {
  while (const std::optional<Notice> notice = transport_->next_notice()) {
    if (notice->text.empty()) {
      absences_[notice->rank] = {};
    } else if (notice->text.front() == kAbsent) {
      const auto numbers = from_bytes<std::vector<int>>(notice->text.substr(1));
      absences_[notice->rank] = {numbers.front(), {numbers.begin() + 1, numbers.end()}};
    } else if (!failure_) {
      failure_ = {.notice = *notice, .is_known = true};
    }
  }
}

void Peers::announce_if_due() {
  if (!failure_ || failure_->is_known || failure_->age.seconds() < failure_->patience) return;
  failure_->is_known = true;
  transport_->announce(failure_->notice.text);
}

void Peers::fail(const std::string& error, double patience) {
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = {{transport_->rank(), error}, patience};
  announce_if_due();
}

std::string Peers::own_failure() {
  const std::scoped_lock lock(mutex_);
  return failure_ && is_own(*failure_) ? failure_->notice.text : "";
}

void Peers::throw_failure() const {
  if (!failure_) unreachable();
  const auto& [rank, error] = failure_->notice;
  throw_encoded(error, is_own(*failure_) ? std::nullopt : std::optional(rank));
}

Communicator communicator_on(const std::shared_ptr<Transport>& transport) {
  if (transport->size() == 1) return {};
  return Communicator(std::make_shared<const Communicator::Impl>(
      Communicator::Impl{std::make_shared<Peers>(transport), transport->rank(), transport->size()}));
}

}  // namespace opflow
