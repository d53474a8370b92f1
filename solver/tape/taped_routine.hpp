#pragma once

#include <opflow/solver/tape/pullback.hpp>
#include <opflow/solver/tape/reversible.hpp>

namespace opflow {

/// A routine whose calls go on a tape, if a gradient is wanted.
class TapedRoutine {
 public:
  /// Where none is wanted.
  explicit TapedRoutine(Routine routine) : routine_(std::move(routine)) {}
  /// Takes what a Pullback does.
  TapedRoutine(const NamedExprs& results, const Discretization& dg, const Fields& arguments,
               const std::vector<std::string>& variables, const std::vector<StageValue>& stages = {});

  const Routine& routine() const { return routine_; }
  void build() const { routine_.build(); }
  /// Adds itself to `invocations`, if it is taped.
  Future operator()(Fields given, Invocations& invocations) const;

 private:
  class BothWays;
  explicit TapedRoutine(const std::shared_ptr<BothWays>& taped);

  Routine routine_;
  std::shared_ptr<Reversible> taped_;
};

}  // namespace opflow
