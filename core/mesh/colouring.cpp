#include <opflow/core/mesh/colouring.hpp>

#include <algorithm>

#include <opflow/core/base/peers.hpp>
#include <opflow/core/mesh/halo.hpp>

namespace opflow {
namespace {

using Elements = std::vector<std::int64_t>;
/// By element, and then by ghost. 0 is none.
using Tickets = std::vector<std::uint64_t>;

Elements elements_within(const Mesh& mesh, std::int64_t element, int depth) {
  Elements found{element};
  for (std::size_t next = 0; depth > 0; --depth)
    for (const std::size_t end = found.size(); next < end; ++next)
      for (const Link& link :
           mesh.links().subspan(found[next] * mesh.faces_per_element(), mesh.faces_per_element()))
        if (std::ranges::count(found, link.element) == 0) found.push_back(link.element);
  return found;
}

/// Each element takes the first colour that none within `depth` has.
std::vector<Elements> colour_greedily(const Mesh& mesh, int depth) {
  std::vector<Elements> classes;
  std::vector<std::size_t> colours(mesh.element_count());
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) {
    std::vector<bool> taken(classes.size());
    for (const std::int64_t other : elements_within(mesh, e, depth))
      if (other < e) taken[colours[other]] = true;
    colours[e] = std::ranges::find(taken, false) - taken.begin();
    if (colours[e] == classes.size()) classes.emplace_back();
    classes[colours[e]].push_back(e);
  }
  return classes;
}

void update_ghosts(const Mesh& mesh, Tickets& tickets) {
  const std::vector<Neighbour>& neighbours = mesh.halo().neighbours;
  const auto lists = std::make_shared<std::vector<std::array<Tickets, 2>>>(neighbours.size());
  std::vector<Message> outgoing, incoming;
  for (std::size_t i = 0; i < neighbours.size(); ++i) {
    auto& [sent, received] = (*lists)[i];
    for (const SharedFaces& own : neighbours[i].own) sent.push_back(tickets[own.element]);
    received.resize(neighbours[i].ghosts.size());
    outgoing.push_back({neighbours[i].rank, std::as_writable_bytes(std::span(sent))});
    incoming.push_back({neighbours[i].rank, std::as_writable_bytes(std::span(received))});
  }
  mesh.communicator().impl().transfer({outgoing, incoming, lists});
  for (std::size_t i = 0; i < neighbours.size(); ++i)
    for (std::size_t g = 0; g < neighbours[i].ghosts.size(); ++g)
      tickets[neighbours[i].ghosts[g].element] = (*lists)[i][1][g];
}

Tickets highest_within(const Mesh& mesh, Tickets tickets, int depth) {
  for (const int faces = mesh.faces_per_element(); depth > 0; --depth) {
    update_ghosts(mesh, tickets);
    const Tickets before = tickets;
    for (std::int64_t e = 0; e < mesh.element_count(); ++e)
      for (const Link& link : mesh.links().subspan(e * faces, faces))
        tickets[e] = std::max(tickets[e], before[link.element]);
  }
  return tickets;
}

bool any_left(const Mesh& mesh, const Tickets& tickets) {
  const bool here = std::ranges::any_of(tickets, [](std::uint64_t ticket) { return ticket != 0; });
  return std::ranges::max(mesh.communicator().all_gather(int{here})) != 0;
}

/// Luby's method: the highest ticket in its surroundings wins, and those near a winner drop out.
Elements draw_class(const Mesh& mesh, Tickets tickets, int depth) {
  Elements members;
  while (any_left(mesh, tickets)) {
    Tickets winners = highest_within(mesh, tickets, depth);
    for (std::int64_t e = 0; e < std::ssize(winners); ++e) {
      if (winners[e] != tickets[e]) winners[e] = 0;
      if (winners[e] != 0) members.push_back(e);
    }
    const Tickets beaten = highest_within(mesh, std::move(winners), depth);
    for (std::int64_t e = 0; e < mesh.element_count(); ++e)
      if (beaten[e] != 0) tickets[e] = 0;
  }
  return members;
}

/// As good as random, and one to one.
std::uint64_t scrambled(std::uint64_t number) {
  for (int round = 0; round < 2; ++round) {
    number *= 0x9e3779b97f4a7c15;
    number ^= number >> 32;
  }
  return number;
}

std::vector<Elements> colour_by_lots(const Mesh& mesh, int depth) {
  Tickets tickets(mesh.element_count() + mesh.halo().ghosts);
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) tickets[e] = scrambled(mesh.original_index(e) + 1);
  std::vector<Elements> classes;
  while (any_left(mesh, tickets))
    for (const std::int64_t e : classes.emplace_back(draw_class(mesh, tickets, depth))) tickets[e] = 0;
  return classes;
}

}  // namespace

std::vector<Elements> colour(const Mesh& mesh, int depth) {
  return mesh.communicator().size() == 1 ? colour_greedily(mesh, depth) : colour_by_lots(mesh, depth);
}

}  // namespace opflow
