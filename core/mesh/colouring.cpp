#include <opflow/core/mesh/colouring.hpp>

#include <algorithm>
#include <climits>
#include <utility>

#include <opflow/core/mesh/halo.hpp>

namespace opflow {
namespace {

using Elements = std::vector<std::int64_t>;
/// By element. 0 is none.
using Tickets = std::vector<std::uint64_t>;

/// Walks outward from one element after another.
class Surroundings {
 public:
  explicit Surroundings(const Mesh& mesh) : mesh_(mesh), seen_from_(mesh.element_count(), -1) {}

  /// The nearest come first. Once for each element.
  const Elements& of(std::int64_t element, int depth) {
    found_ = {seen_from_[element] = element};
    const int faces = mesh_.faces_per_element();
    for (std::size_t next = 0; depth > 0 && next < found_.size(); --depth)
      for (const std::size_t end = found_.size(); next < end; ++next)
        for (const Link& link : mesh_.links().subspan(found_[next] * faces, faces))
          if (std::exchange(seen_from_[link.element], element) != element) found_.push_back(link.element);
    return found_;
  }

 private:
  const Mesh& mesh_;
  Elements seen_from_;
  Elements found_;
};

/// Each element takes the first colour that none within `depth` has. Going outward as a front finds the
/// chequerboard of a structured mesh.
std::vector<Elements> colour_greedily(const Mesh& mesh, int depth) {
  std::vector<Elements> classes;
  std::vector<int> colours(mesh.element_count(), -1);
  Surroundings fronts(mesh), near(mesh);
  std::vector<bool> taken;
  for (std::int64_t seed = 0; seed < mesh.element_count(); ++seed) {
    if (colours[seed] >= 0) continue;
    for (const std::int64_t e : fronts.of(seed, INT_MAX)) {
      taken.assign(classes.size(), false);
      for (const std::int64_t other : near.of(e, depth))
        if (colours[other] >= 0) taken[colours[other]] = true;
      colours[e] = static_cast<int>(std::ranges::find(taken, false) - taken.begin());
      if (colours[e] == std::ssize(classes)) classes.emplace_back();
      classes[colours[e]].push_back(e);
    }
  }
  return classes;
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
  Tickets tickets(mesh.element_count());
  for (std::int64_t e = 0; e < mesh.element_count(); ++e) tickets[e] = scrambled(mesh.original_index(e) + 1);
  std::vector<Elements> classes;
  while (any_left(mesh, tickets))
    for (const std::int64_t e : classes.emplace_back(draw_class(mesh, tickets, depth))) tickets[e] = 0;
  return classes;
}

}  // namespace

Tickets highest_within(const Mesh& mesh, Tickets tickets, int depth) {
  for (const int faces = mesh.faces_per_element(); depth > 0; --depth) {
    Tickets before = tickets;
    std::ranges::copy(ghost_numbers(mesh, 1, [&](std::int64_t e, auto ticket) { ticket[0] = tickets[e]; }),
                      std::back_inserter(before));
    for (std::int64_t e = 0; e < mesh.element_count(); ++e)
      for (const Link& link : mesh.links().subspan(e * faces, faces))
        tickets[e] = std::max(tickets[e], before[link.element]);
  }
  return tickets;
}

std::vector<Elements> colour(const Mesh& mesh, int depth) {
  return mesh.communicator().size() == 1 ? colour_greedily(mesh, depth) : colour_by_lots(mesh, depth);
}

}  // namespace opflow
