// Work that rank 0 does on behalf of all ranks. All of these are collective.
#pragma once

#include <opflow/core/base/collectives.hpp>

namespace opflow {

/// Rank 0 alone runs `action`, which makes no collective call, and the others wait for it. All throw what it
/// throws, with the message that a single process would give.
void on_root(const Communicator& ranks, const std::function<void()>& action);

/// The same for an action that makes a list, which all ranks get.
template <class Make>
auto from_root(const Communicator& ranks, Make make) {
  decltype(make()) list;
  on_root(ranks, [&] { list = make(); });
  return broadcast(ranks, list);
}

/// On rank 0, the lists of all ranks one after another. Empty on the others.
template <class List>
List gather(const Communicator& ranks, List own) {
  if (ranks.rank() != 0) {
    send(ranks, 0, own);
    return {};
  }
  for (int rank = 1; rank < ranks.size(); ++rank) {
    const List more = receive<List>(ranks, rank);
    own.insert(own.end(), more.begin(), more.end());
  }
  return own;
}

/// The reverse: each rank gets the next `count` entries of rank 0's list.
template <class List>
List scatter(const Communicator& ranks, List all, std::int64_t count) {
  const std::vector<std::int64_t> counts = ranks.all_gather(count);
  if (ranks.rank() != 0) return receive<List>(ranks, 0);
  for (int rank = ranks.size() - 1; rank > 0; --rank) {
    send(ranks, rank, List(all.end() - counts[rank], all.end()));
    all.resize(all.size() - counts[rank]);
  }
  all.shrink_to_fit();
  return all;
}

}  // namespace opflow
