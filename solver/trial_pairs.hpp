// Made-up pairs of states on which to try out formulas. They follow the ranges of a real state, so they have
// its units, but they differ from one another even if it is uniform.
#pragma once

#include <array>
#include <random>
#include <unordered_map>

#include <opflow/solver/laws/conservation_law.hpp>
#include <opflow/solver/state.hpp>

namespace opflow {

/// Each element of a small mesh on the host holds one pair.
class TrialPairs {
 public:
  enum class Side : bool { Left, Right };

  /// Collective. `formulas` are those that at() will be asked for. They are on the volume.
  TrialPairs(const ConservationLaw& law, const std::vector<Expr>& formulas, const State& state,
             const Fields& arguments);

  /// The value that a formula has on one side.
  Expr at(const Expr& formula, Side side) const;
  /// A new vector of any direction and length.
  Expr any_vector();
  /// Whether all those formulas that are positive throughout the real state, as a pressure is, are so on both
  /// sides.
  const Expr& admissible() const { return admissible_; }
  Fields evaluate(const NamedExprs& results) const;

 private:
  struct Range {
    Type type;
    std::vector<double> least, most, mean;
  };

  static std::vector<Range> ranges_of(const std::vector<Expr>& values, const State& state,
                                      const Fields& arguments);
  double uniform(double from = 0, double to = 1);
  double field_entry(const Range& range, std::size_t entry, double decade);
  Expr add_input(const Type& type, const std::function<double(std::size_t pair, std::size_t entry)>& draw);

  Discretization host_;
  std::mt19937 random_;
  Fields inputs_;
  /// For each field and coefficient.
  std::unordered_map<Expr, std::array<Expr, 2>> sides_;
  Expr admissible_ = Expr(true);
};

}  // namespace opflow
