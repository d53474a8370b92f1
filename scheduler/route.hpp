// Which entries of which arrays a collective instruction moves, and where they lie in its mailbox.
#pragma once

#include <opflow/scheduler/backend.hpp>

namespace opflow {

/// An array, and for an exchange the components that travel.
struct Cargo {
  ArrayType type;
  std::vector<int> components;

  bool operator==(const Cargo&) const = default;
};

/// All that a route depends on.
struct Consignment {
  Instruction::Kind kind;
  std::vector<Cargo> cargo;

  bool operator==(const Consignment&) const = default;
};

struct Route {
  /// One message. It starts at a multiple of eight bytes, as does each cargo in it.
  struct Slot {
    int rank;
    std::size_t first;
    std::size_t bytes;
  };

  /// One direction.
  struct Way {
    std::vector<Slot> messages;
    /// By cargo, between its array and the mailbox seen as an array of the same dtype.
    std::vector<std::vector<Mover::Move>> moves;
    /// Of its bytes in the mailbox.
    std::size_t end = 0;
  };

  static std::size_t padded(std::size_t bytes) { return (bytes + 7) / 8 * 8; }

  /// The outgoing messages come first in the mailbox.
  Way out;
  Way in;
};

/// An exchange goes from the nodes on the faces that each neighbour shares, to the same nodes of its ghosts.
/// A global reduction has one message out and a like one in, and a gather one in from each rank.
Route route_of(const Consignment& consignment, const Space& space, const Backend& backend);

}  // namespace opflow
