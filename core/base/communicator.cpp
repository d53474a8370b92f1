#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/peers.hpp>
#include <opflow/core/base/root.hpp>

namespace opflow {
namespace {

using Sizes = std::vector<std::size_t>;

Sizes sizes_of(const std::vector<std::string>& lists) {
  Sizes sizes(lists.size());
  std::ranges::transform(lists, sizes.begin(), &std::string::size);
  return sizes;
}

/// Sends the lists, and receives others of the given sizes. `peer` is the other rank of a message, or a root.
std::vector<std::string> swap_lists(const Communicator& ranks, Pattern pattern,
                                    std::vector<std::string> lists, const Sizes& sizes, int peer = 0) {
  const auto lay_out = [&](const Sizes& lengths, std::vector<std::byte>& bytes) {
    // One spare block, since MPI takes two null buffers for one.
    bytes.resize(kBlock * std::transform_reduce(lengths.begin(), lengths.end(), std::size_t{1}, std::plus(),
                                                blocks_for));
    std::vector<Message> messages(lengths.size());
    for (std::size_t i = 0, first = 0; i < lengths.size(); first += kBlock * blocks_for(lengths[i++]))
      messages[i] = {peer, std::span(bytes).subspan(first, lengths[i])};
    return messages;
  };
  const auto memory = std::make_shared<std::array<std::vector<std::byte>, 2>>();
  const std::vector<Message> outgoing = lay_out(sizes_of(lists), memory->front());
  for (std::size_t i = 0; i < lists.size(); ++i)
    std::ranges::copy(std::as_bytes(std::span(lists[i])), outgoing[i].bytes.begin());
  lists.clear();
  const std::vector<Message> incoming = lay_out(sizes, memory->back());
  // Once a call is open all ranks are in it, and MPI takes a collective a round further only at each look.
  const bool is_open = pattern != Pattern::Direct && pattern != Pattern::Opening;
  ranks.impl().transfer({outgoing, incoming, memory, is_open ? HUGE_VAL : 0, pattern});
  memory->front() = std::vector<std::byte>();
  for (const Message& message : incoming) lists.push_back(to_bytes(message.bytes));
  return lists;
}

/// The same where only the sender knows the sizes of the `count` lists that arrive.
std::vector<std::string> swap_any_lists(const Communicator& ranks, Pattern pattern,
                                        std::vector<std::string> lists, int count, int peer = 0) {
  ensure(pattern != Pattern::Direct || (peer >= 0 && peer < ranks.size() && peer != ranks.rank()),
         "a message is between two ranks");
  std::vector<std::string> own_sizes;
  for (const std::size_t size : sizes_of(lists)) own_sizes.push_back(to_bytes(Sizes{size}));
  Sizes sizes;
  for (const std::string& size :
       swap_lists(ranks, pattern, own_sizes, Sizes(count, sizeof(std::size_t)), peer))
    sizes.push_back(from_bytes<Sizes>(size).front());
  return swap_lists(ranks, pattern, std::move(lists), sizes, peer);
}

std::vector<std::string> only(std::string list) {
  std::vector<std::string> lists;
  lists.push_back(std::move(list));
  return lists;
}

enum class Call : std::int32_t { Broadcast, GatherAlike, GatherLists, AllToAll, NewChannel };

/// What a rank sends in the opening of a call. Lists that fit need no further step.
struct Header {
  Call call;
  std::int32_t root;
  std::uint64_t size;
  std::array<char, kBlock - 16> list;
};
static_assert(sizeof(Header) == kBlock);

/// Every rank's list, once all are known to be in the same call. A broadcast has only the root's.
std::vector<std::string> open_call(const Communicator& ranks, Call call, std::string own, int root = 0) {
  if (ranks.size() == 1) return only(std::move(own));
  Header header{call, root, own.size()};
  own.copy(header.list.data(), header.list.size());
  // The others rely on a rank that has opened a call to finish it.
  return run_or_interrupt(ranks, [&] {
    Sizes sizes;
    std::vector<std::string> lists;
    for (int rank = 0;
         const std::string& bytes :
         swap_lists(ranks, Pattern::Opening, {to_bytes(std::array{header})}, Sizes(ranks.size(), kBlock))) {
      const Header theirs = from_bytes<std::vector<Header>>(bytes).front();
      if (theirs.call != call || theirs.root != root ||
          (call == Call::GatherAlike && theirs.size != header.size))
        refuse_message(rank);
      if (rank++ != root && call == Call::Broadcast) continue;
      sizes.push_back(theirs.size);
      lists.emplace_back(theirs.list.data(), std::min<std::size_t>(theirs.size, theirs.list.size()));
    }
    if (sizes_of(lists) == sizes) return lists;
    return swap_lists(ranks, call == Call::Broadcast ? Pattern::Broadcast : Pattern::AllGather,
                      only(std::move(own)), sizes, root);
  });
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

void on_root(const Communicator& ranks, const std::function<void()>& action) {
  if (ranks.size() == 1) return action();
  const std::string error = broadcast(ranks, ranks.rank() == 0 ? error_of(action) : std::string());
  if (!error.empty()) throw_encoded(error);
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
  swap_any_lists(ranks, Pattern::Direct, only(std::move(bytes)), 0, to);
}

std::string receive_bytes(const Communicator& ranks, int from) {
  return std::move(swap_any_lists(ranks, Pattern::Direct, {}, 1, from).front());
}

std::string broadcast_bytes(const Communicator& ranks, std::string bytes, int root) {
  return std::move(
      open_call(ranks, Call::Broadcast, ranks.rank() == root ? std::move(bytes) : "", root).front());
}

std::string all_gather_alike(const Communicator& ranks, std::string own) {
  std::string all;
  for (const std::string& list : open_call(ranks, Call::GatherAlike, std::move(own))) all += list;
  return all;
}

std::vector<std::string> all_gather_bytes(const Communicator& ranks, std::string own) {
  return open_call(ranks, Call::GatherLists, std::move(own));
}

std::vector<std::string> all_to_all_bytes(const Communicator& ranks, std::vector<std::string> by_rank) {
  ensure(std::ssize(by_rank) == ranks.size(), "there is a list for each rank");
  if (ranks.size() == 1) return by_rank;
  open_call(ranks, Call::AllToAll, {});
  return run_or_interrupt(
      ranks, [&] { return swap_any_lists(ranks, Pattern::AllToAll, std::move(by_rank), ranks.size()); });
}

std::int64_t sum_over_ranks(const Communicator& ranks, std::int64_t own) {
  const std::vector<std::int64_t> all = ranks.all_gather(own);
  return std::reduce(all.begin(), all.end());
}

/// MPI has few communicators, so one that no rank uses any more serves again.
Communicator new_channel(const Communicator& ranks) {
  if (ranks.size() == 1) return ranks;
  const auto impl = std::make_shared<Communicator::Impl>(ranks.impl());
  std::set<int> busy{Peers::kSettling, Peers::kMain};
  for (const std::string& list : open_call(ranks, Call::NewChannel, to_bytes(impl->peers->busy_channels())))
    for (const int channel : from_bytes<std::vector<int>>(list)) busy.insert(channel);
  impl->channel = 0;
  while (busy.contains(impl->channel)) ++impl->channel;
  if (impl->peers->use_channel(impl->channel, impl)) swap_lists(ranks, Pattern::Duplicate, {}, {});
  return Communicator(impl);
}

void interrupt(const Communicator& ranks, const std::exception_ptr& error) {
  if (ranks.size() > 1) ranks.impl().peers->fail(encode_error(error));
}

}  // namespace opflow
