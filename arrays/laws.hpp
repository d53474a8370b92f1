// Trials of the laws of a monoid, which devices rely on.
#pragma once

#include <opflow/arrays/host_monoid.hpp>

namespace opflow::sweep {

/// Whether the grouping made no difference on runs of entries of any sign and size. If it makes none only for
/// some data, as in min(a + b, 255), the entries must be combined one by one. Throws an InputError if it
/// matters even for data from 0 to 1. The monoid computes in 64 bits, so that its dtypes are not to blame.
bool is_associative_for_all(const Definition& definition, const HostMonoid& monoid);

/// Throws an InputError for a member's neutral element that is wrong whatever the data: one that changes when
/// it is combined with itself, or changes every other value tried.
void require_neutral(const Definition& definition, const HostMonoid& monoid);

/// Whether it changed nothing wherever it was put among two entries, of any sign and size. Only then may it
/// fill the gaps of a tile. It may still change a single entry, as 0 does in hypot(0, -3).
bool is_neutral_for_all(const HostMonoid& monoid);

}  // namespace opflow::sweep
