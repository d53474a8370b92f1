// Which rank has which elements of a box. It takes no memory for the cells of other ranks.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace opflow {

/// A cell or a vertex of a box, counted along each axis.
using BoxIndex = std::array<int, 3>;

/// The cells are put in order by halving the box along its longest axis again and again, and each rank takes
/// an equal run of their elements. So parts differ by one element at most, and are bricks where that can be.
class BoxParts {
 public:
  BoxParts(const BoxIndex& cells, int elements_per_cell, int ranks)
      : all_{{}, cells}, per_cell_(elements_per_cell), ranks_(ranks) {}

  int owner(const BoxIndex& cell, int element) const;
  /// Those in which the rank has an element.
  std::vector<BoxIndex> cells_of(int rank) const;

 private:
  struct Brick {
    BoxIndex lower;
    BoxIndex upper;

    std::int64_t size() const;
    std::array<Brick, 2> halves() const;
    bool contains(const BoxIndex& cell) const;
  };

  /// The position of the rank's first element.
  std::int64_t start(int rank) const;

  Brick all_;
  int per_cell_;
  int ranks_;
};

}  // namespace opflow
