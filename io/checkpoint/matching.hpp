// Finds a mesh's elements among those of a file, by their corners.
#pragma once

#include <opflow/core/mesh/blocks.hpp>
#include <opflow/core/mesh/corners.hpp>
#include <opflow/io/checkpoint/transfer.hpp>

namespace opflow {

struct Match {
  static constexpr std::int64_t kNoRow = -1;

  std::int64_t row = kNoRow;
  /// The number of the one that takes our corners to the saved ones.
  std::int64_t symmetry = 0;

  bool is_found() const { return row != kNoRow; }
};

/// Far below any change made on purpose, and above what text with 11 digits loses.
double match_tolerance(const Corners& corners);

// From an array of a file, which has no coordinates beyond the dimension.
Point point_in(std::span<const double> points, std::int64_t index, int dimension);
Corners corners_in(std::span<const double> points, std::int64_t element, ElementShape shape);

/// Of two elements of one shape, of which the second is in that row.
Match match_corners(const Corners& ours, const Corners& theirs, std::int64_t row);

/// Collective. Looks for these elements in all rows.
std::vector<Match> search_rows(const SavedBlock& saved, const std::vector<Corners>& wanted,
                               const Communicator& ranks);

}  // namespace opflow
