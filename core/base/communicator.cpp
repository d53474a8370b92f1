#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/peers.hpp>

namespace opflow {
namespace {

constexpr int kNobody = -1;

/// Sends to one rank while it receives so many bytes from another.
std::string swap_bytes(const Communicator& ranks, int to, std::string sent, int from, std::size_t bytes) {
  const auto memory = std::make_shared<std::array<std::string, 2>>();
  auto& [out, in] = *memory = {std::move(sent), std::string(bytes, '\0')};
  const Message outgoing{to, std::as_writable_bytes(std::span(out))};
  const Message incoming{from, std::as_writable_bytes(std::span(in))};
  ranks.impl().transfer(
      {{&outgoing, to == kNobody ? 0U : 1U}, {&incoming, from == kNobody ? 0U : 1U}, memory});
  return std::move(in);
}

/// The same where only the sender knows the size.
std::string swap_bytes(const Communicator& ranks, int to, std::string sent, int from) {
  const std::string size =
      swap_bytes(ranks, to, to_bytes(std::vector{sent.size()}), from, sizeof(std::size_t));
  return swap_bytes(ranks, to, std::move(sent), from, from_bytes<std::vector<std::size_t>>(size)[0]);
}

/// Every rank's bytes, one after another, by Bruck's algorithm: what a rank has doubles in each round.
std::string concatenated(const Communicator& ranks, std::string held, const std::vector<std::size_t>& sizes) {
  const int rank = ranks.rank(), size = ranks.size();
  const auto bytes_of = [&](int first, int count) {
    std::size_t sum = 0;
    for (int i = 0; i < count; ++i) sum += sizes[(first + i) % size];
    return sum;
  };
  for (int have = 1; have < size; have *= 2) {
    const int count = std::min(have, size - have), from = (rank + have) % size;
    held += swap_bytes(ranks, (rank - have + size) % size, held.substr(0, bytes_of(rank, count)), from,
                       bytes_of(from, count));
  }
  std::ranges::rotate(held, held.end() - static_cast<std::ptrdiff_t>(bytes_of(0, rank)));
  return held;
}

Communicator for_settling(const Communicator& ranks) {
  Communicator::Impl impl = ranks.impl();
  impl.channel = Peers::kSettling;
  return Communicator(std::make_shared<const Communicator::Impl>(std::move(impl)));
}

void throw_the_first(const std::vector<std::string>& errors) {
  const auto first = std::ranges::find_if_not(errors, &std::string::empty);
  if (first == errors.end()) return;
  const bool is_common = std::ranges::count(errors, *first) == std::ssize(errors);
  throw_encoded(*first, is_common ? std::nullopt : std::optional<int>(first - errors.begin()));
}

void expect_another(const Communicator& ranks, int rank) {
  ensure(rank >= 0 && rank < ranks.size() && rank != ranks.rank(), "a message is between two ranks");
}

}  // namespace

Communicator::Communicator() {
  static const auto alone = std::make_shared<const Impl>();
  impl_ = alone;
}

int Communicator::rank() const { return impl_->rank; }
int Communicator::size() const { return impl_->size; }

void Communicator::all_gather(const void* own, std::size_t bytes, void* all) const {
  std::ranges::copy(all_gather_alike(*this, {static_cast<const char*>(own), bytes}), static_cast<char*>(all));
}

void Communicator::agree(const std::function<void()>& action) const {
  if (size() == 1) return action();
  throw_the_first(all_gather_bytes(*this, error_of(action)));
}

void Communicator::guard(const std::function<void()>& program) const {
  constexpr double kPatience = 1;
  if (size() == 1) return program();
  Peers& peers = *impl_->peers;
  if (const std::string error = error_of(program); !error.empty()) peers.fail(error, kPatience);
  const std::string error =
      error_of([&] { throw_the_first(all_gather_bytes(for_settling(*this), peers.own_failure())); });
  peers.end_guard();
  if (error.empty()) return;
  peers.fail(error, HUGE_VAL);
  throw_encoded(error);
}

void send_bytes(const Communicator& ranks, int to, std::string bytes) {
  expect_another(ranks, to);
  swap_bytes(ranks, to, std::move(bytes), kNobody);
}

std::string receive_bytes(const Communicator& ranks, int from) {
  expect_another(ranks, from);
  return swap_bytes(ranks, kNobody, {}, from);
}

/// Along a binomial tree.
std::string broadcast_bytes(const Communicator& ranks, std::string bytes, int root) {
  const int size = ranks.size(), place = (ranks.rank() - root + size) % size;
  for (int have = 1; have < size; have *= 2) {
    if (place < have && place + have < size) send_bytes(ranks, (root + place + have) % size, bytes);
    if (place >= have && place < 2 * have) bytes = receive_bytes(ranks, (root + place - have) % size);
  }
  return bytes;
}

std::string all_gather_alike(const Communicator& ranks, std::string own) {
  const std::vector sizes(ranks.size(), own.size());
  return concatenated(ranks, std::move(own), sizes);
}

std::vector<std::string> all_gather_bytes(const Communicator& ranks, std::string own) {
  const std::vector<std::size_t> sizes = ranks.all_gather(own.size());
  std::vector<std::string> all(sizes.size());
  if (std::ranges::max(sizes) == 0) return all;
  const std::string joined = concatenated(ranks, std::move(own), sizes);
  for (std::size_t rank = 0, start = 0; rank < sizes.size(); start += sizes[rank++])
    all[rank] = joined.substr(start, sizes[rank]);
  return all;
}

std::vector<std::string> all_to_all_bytes(const Communicator& ranks, std::vector<std::string> by_rank) {
  const int rank = ranks.rank(), size = ranks.size();
  ensure(std::ssize(by_rank) == size, "there is a list for each rank");
  std::vector<std::string> received(size);
  received[rank] = std::move(by_rank[rank]);
  for (int shift = 1; shift < size; ++shift) {
    const int to = (rank + shift) % size, from = (rank - shift + size) % size;
    received[from] = swap_bytes(ranks, to, std::move(by_rank[to]), from);
  }
  return received;
}

std::int64_t sum_over_ranks(const Communicator& ranks, std::int64_t own) {
  const std::vector<std::int64_t> all = ranks.all_gather(own);
  return std::reduce(all.begin(), all.end());
}

Communicator new_channel(const Communicator& ranks) {
  if (ranks.size() == 1) return ranks;
  const auto impl = std::make_shared<Communicator::Impl>(ranks.impl());
  impl->channel = impl->peers->next_channel(impl);
  return Communicator(impl);
}

void interrupt(const Communicator& ranks, const std::exception_ptr& error) {
  if (ranks.size() > 1) ranks.impl().peers->fail(encode_error(error));
}

}  // namespace opflow
