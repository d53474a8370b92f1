// The number of points of a set, as a function of the parameters.
#pragma once

#include <opflow/arrays/loop/polynomial.hpp>

namespace opflow::loop {

/// The sum of the polynomials whose sets hold.
using Pieces = std::vector<std::pair<Set, Polynomial>>;

/// A product over groups of indices that do not constrain one another.
class PointCount {
 public:
  PointCount(Set points, const Names& parameters);

  double at(const LoopParameters& values) const;
  /// If one holds wherever there are any points.
  std::optional<Polynomial> polynomial() const;
  std::string text() const;

 private:
  struct Factor {
    Set points;
    Names indices;
    /// None if it has to be enumerated.
    std::optional<Pieces> pieces;
  };

  std::vector<Factor> factors_;
};

}  // namespace opflow::loop
