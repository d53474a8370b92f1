// The part of an array that a call passes.
#pragma once

#include <opflow/arrays/loop/domain.hpp>

namespace opflow::loop {

struct View {
  struct Axis {
    /// Which of the array's subscripts it moves, if it is a slice.
    std::optional<std::size_t> position;
    /// None if the slice is open and the array's extent is unknown. It is then whatever the callee needs.
    std::optional<Expr> extent;
    /// Whether it is all of the array's axis, in order.
    bool is_whole = false;
    /// Whether only the running kernel can tell that the callee's subscripts stay within it.
    bool is_checked = false;
  };

  std::string variable;
  Place place;
  /// In the caller's integers, and along_axis() and length_of_axis().
  std::vector<Expr> subscripts;
  std::vector<Axis> axes;

  /// The load of one entry. `extents` are those that the callee sees. What lies beyond a checked axis is
  /// out of the array's bounds too.
  Expr at(std::span<const Expr> indices, const std::vector<Expr>& extents) const;
  /// Whether its subscripts do.
  bool reads(const std::string& array) const { return has(loaded_in(subscripts), array); }
  bool is_same(const View& other) const {
    return variable == other.variable && subscripts == other.subscripts;
  }
};

/// The extent of an array's axis, if it is known by now.
using ExtentOf = std::function<std::optional<Expr>(const std::string& variable, std::size_t axis)>;

/// Of a name, which is the whole array of `rank` axes, of a load with slices, or of a sweep.
View view_of(const Expr& argument, int rank, const ExtentOf& extent_of, const IndexDomain& domain,
             const Statement& frame);

}  // namespace opflow::loop
