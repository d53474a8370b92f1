// A rank's elements lie all over a file's arrays, while a file system wants each rank to take one long run
// of rows. So ranks read and write such runs, and pass the rows among themselves.
#pragma once

#include <cstdint>
#include <span>

#include <opflow/core/mesh/blocks.hpp>

namespace opflow {

/// Consecutive rows of an array.
struct Slab {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

/// This rank's even share of so many rows.
Slab slab_of(std::int64_t rows, const Communicator& ranks);

/// Collective. By block, then element: its position among those of its shape in the mesh file.
std::vector<std::vector<std::int64_t>> rows_in_file(const Mesh& mesh, const Communicator& ranks);

/// Says which row belongs to each of this rank's elements. All members are collective.
class RowMap {
 public:
  /// The ranks together have `total` elements.
  RowMap(Communicator ranks, std::int64_t total, std::span<const std::int64_t> rows);

  const Slab& slab() const { return slab_; }
  // A row has `width` values.
  std::vector<double> to_slab(std::span<const double> by_element, std::int64_t width) const;
  std::vector<double> to_elements(std::span<const double> slab, std::int64_t width) const;

 private:
  /// By rank: the positions here of the rows that go to it or come from it.
  using Positions = std::vector<std::vector<std::int32_t>>;

  std::vector<double> pass(std::span<const double> values, std::int64_t width, const Positions& from,
                           const Positions& to, std::int64_t count) const;

  Communicator ranks_;
  std::int64_t element_count_;
  Slab slab_;
  Positions elements_, slab_rows_;
};

}  // namespace opflow
