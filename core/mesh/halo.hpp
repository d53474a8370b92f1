// Where one rank's part of a mesh meets the others.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace opflow {

class Mesh;

/// An element or a ghost, and a bit for each of its faces that lies between two given ranks.
struct SharedFaces {
  std::int32_t element;
  std::uint32_t faces;
};

struct Neighbour {
  int rank;
  /// Both go by original index, so that this rank's `own` is the neighbour's `ghosts`, entry by entry.
  std::vector<SharedFaces> own;
  std::vector<SharedFaces> ghosts;
};

struct Halo {
  /// By rank.
  std::vector<Neighbour> neighbours;
  std::int32_t ghosts = 0;
};

/// Collective. For each ghost in turn, the `count` numbers that its own rank's `fill` gives for it.
std::vector<std::uint64_t> ghost_numbers(
    const Mesh& mesh, int count,
    const std::function<void(std::int64_t element, std::span<std::uint64_t> numbers)>& fill);

}  // namespace opflow
