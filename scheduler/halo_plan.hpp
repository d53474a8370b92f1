#pragma once

#include <opflow/scheduler/backend.hpp>
#include <opflow/scheduler/packer.hpp>

namespace opflow {

/// Which entries of which arrays travel between ranks, and where they lie in a staging buffer.
///
/// An exchange goes from the faces that each neighbour shares to the same faces of its ghosts. A uniform
/// array travels whole: a global reduction sends one message and receives one, and a gather one from each
/// rank.
struct HaloPlan {
  struct Array {
    ArrayType type;
    /// Those that travel in an exchange.
    std::vector<int> components;

    bool operator==(const Array&) const = default;
  };

  /// The bytes of one message. It starts at a multiple of eight bytes, as does each array in it.
  struct Envelope {
    int rank;
    std::size_t first;
    std::size_t bytes;
  };

  struct Direction {
    std::vector<Envelope> messages;
    /// For each array. It sees the staging buffer as an array of the same dtype.
    std::vector<Packer> packers;
    /// Of its bytes in the staging buffer.
    std::size_t end = 0;
  };

  HaloPlan(Instruction::Kind collective, std::vector<Array> travelling, const Space& space,
           const Backend& backend);

  static std::size_t padded(std::size_t bytes) { return (bytes + 7) / 8 * 8; }

  Instruction::Kind kind;
  std::vector<Array> arrays;
  /// What is sent comes first in the staging buffer.
  Direction send;
  Direction receive;
};

}  // namespace opflow
