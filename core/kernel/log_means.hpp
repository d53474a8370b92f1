// Logarithmic means, of which flux differencing takes dozens on each line.
#pragma once

#include <opflow/core/kernel/code.hpp>

namespace opflow::code {

struct LogMean {
  Term a;
  Term b;
  /// Whether its reciprocal is wanted, which then costs no further division.
  bool is_inverse = false;
};

/// Between the nodes of a resolved flow, a and b are nearly always close, and a series needs no logarithm.
/// All other means share one branch, which leaves the usual path free for the compiler to schedule.
std::vector<Term> emit_log_means(Builder& code, const std::vector<LogMean>& means);

}  // namespace opflow::code
