// Reductions in two launches: each work-group leaves a partial result, and one group a component
// combines those. The order is fixed, so results repeat bit for bit.
#pragma once

#include <opflow/core/kernel/code.hpp>

namespace opflow::code {

/// Combines values over all lanes and work-items of a group, whose size must be a power of two.
class GroupReducer {
 public:
  explicit GroupReducer(Builder& code) : code_(code) {}

  /// Work-item 0 has the result, until the next call.
  Term operator()(Function f, const Term& value);

 private:
  Builder& code_;
  std::map<DType, Term> trees_;
};

/// Takes the partial results, their number, the number of components, and the output.
Procedure finish_reduction(Function f, DType dtype, int group_size);

}  // namespace opflow::code
