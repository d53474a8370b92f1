// Which entries of which arrays a collective instruction moves, and where they lie in its mailbox.
#pragma once

#include <opflow/scheduler/backend.hpp>

namespace opflow {

/// Some components of an array.
struct Cargo {
  ArrayType type;
  std::vector<int> components;

  bool operator==(const Cargo&) const = default;
};

struct Route {
  /// An entry's index in its array, and in the mailbox seen as an array of the same dtype.
  using Move = std::pair<std::int64_t, std::int64_t>;

  /// One message. It starts at a multiple of eight bytes, as does each cargo in it.
  struct Slot {
    int rank;
    std::size_t first;
    std::size_t bytes;
  };

  /// One direction.
  struct Way {
    std::vector<Slot> messages;
    /// By cargo.
    std::vector<std::vector<Move>> moves;
    /// Of its bytes in the mailbox.
    std::size_t end = 0;
  };

  static std::size_t padded(std::size_t bytes) { return (bytes + 7) / 8 * 8; }

  /// The outgoing messages come first in the mailbox.
  Way out;
  Way in;
};

/// From the nodes on the faces that each neighbour shares, to the same nodes of its ghosts.
Route face_route(const std::vector<Cargo>& cargo, const Space& space, const Backend& backend);
/// For uniform arrays: one message out, and a like one in.
Route uniform_route(const std::vector<Cargo>& cargo);

}  // namespace opflow
