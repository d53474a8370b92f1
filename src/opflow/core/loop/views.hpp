// The part of an array that a call passes.
#pragma once

#include <opflow/core/loop/domain.hpp>

namespace opflow::loop {

struct View {
  struct Axis {
    /// Which of the array's subscripts it moves, if it is a slice.
    std::optional<std::size_t> position;
    /// None if the slice is open and the array's extent is unknown. It is then whatever the callee needs.
    std::optional<Expr> extent;
  };

  std::string variable;
  Place place;
  /// In the caller's integers, and along_axis() and length_of_axis().
  std::vector<Expr> subscripts;
  std::vector<Axis> axes;

  /// The load of one entry. `extents` are those that the callee sees.
  Expr at(std::span<const Expr> indices, const std::vector<Expr>& extents) const;
};

/// The extent of an array's axis, if it is known by now.
using ExtentOf = std::function<std::optional<Expr>(const std::string& variable, std::size_t axis)>;

/// Of a name, which is the whole array of `rank` axes, of a load with slices, or of a sweep.
View view_of(const Expr& argument, int rank, const ExtentOf& extent_of, const IndexDomain& domain,
             const Statement& frame);

}  // namespace opflow::loop
