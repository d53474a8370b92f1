// Lists of any length between ranks. A List is a std::string, or a std::vector of plain data.
#pragma once

#include <algorithm>
#include <exception>
#include <span>
#include <string>

#include <opflow/core/base/communicator.hpp>

namespace opflow {

template <class List>
std::string to_bytes(const List& list) {
  static_assert(std::is_trivially_copyable_v<typename List::value_type>);
  return {reinterpret_cast<const char*>(list.data()), std::span(list).size_bytes()};
}

template <class List>
List from_bytes(std::string_view bytes) {
  List list;
  list.resize(bytes.size() / sizeof(typename List::value_type));
  std::ranges::copy(bytes, reinterpret_cast<char*>(list.data()));
  return list;
}

void send_bytes(const Communicator& ranks, int to, std::string bytes);
std::string receive_bytes(const Communicator& ranks, int from);
std::string broadcast_bytes(const Communicator& ranks, std::string bytes, int root);
/// One after another, where all ranks have the same number.
std::string all_gather_alike(const Communicator& ranks, std::string own);
std::vector<std::string> all_gather_bytes(const Communicator& ranks, std::string own);
std::vector<std::string> all_to_all_bytes(const Communicator& ranks, std::vector<std::string> by_rank);

/// To another rank, which receives its messages in the order in which they were sent. It may wait for that.
template <class List>
void send(const Communicator& ranks, int to, const List& list) {
  send_bytes(ranks, to, to_bytes(list));
}

template <class List>
List receive(const Communicator& ranks, int from) {
  return from_bytes<List>(receive_bytes(ranks, from));
}

/// Collective. The root's list.
template <class List>
List broadcast(const Communicator& ranks, const List& list, int root = 0) {
  return from_bytes<List>(broadcast_bytes(ranks, to_bytes(list), root));
}

/// Collective. Every rank's list, by rank.
template <class List>
std::vector<List> all_gather_lists(const Communicator& ranks, const List& own) {
  std::vector<List> all;
  all.reserve(ranks.size());
  for (const std::string& bytes : all_gather_bytes(ranks, to_bytes(own)))
    all.push_back(from_bytes<List>(bytes));
  return all;
}

/// Collective. Every rank's list, one after another.
template <class List>
List all_gather_joined(const Communicator& ranks, const List& own) {
  List all;
  for (const List& list : all_gather_lists(ranks, own)) all.insert(all.end(), list.begin(), list.end());
  return all;
}

/// Collective. Takes a list for each rank, and gives the list from each.
template <class List>
std::vector<List> all_to_all(const Communicator& ranks, std::vector<List> by_rank) {
  std::vector<std::string> bytes(by_rank.size());
  std::ranges::transform(by_rank, bytes.begin(), [](List& list) { return to_bytes(List(std::move(list))); });
  bytes = all_to_all_bytes(ranks, std::move(bytes));
  std::ranges::transform(bytes, by_rank.begin(), from_bytes<List>);
  return by_rank;
}

/// Collective.
std::int64_t sum_over_ranks(const Communicator& ranks, std::int64_t own);

/// Collective. The same ranks, with messages that never mix with those of `ranks`: for another thread.
Communicator new_channel(const Communicator& ranks);

/// Tells the other ranks that this one has failed and will make no more calls. Those that wait throw the
/// error, as does every later call on any channel. Does nothing in a process that is alone.
void interrupt(const Communicator& ranks, const std::exception_ptr& error);

/// Runs `action`, and interrupts the others if it throws.
template <class Action>
auto run_or_interrupt(const Communicator& ranks, const Action& action) try {
  return action();
} catch (...) {
  interrupt(ranks, std::current_exception());
  throw;
}

}  // namespace opflow
