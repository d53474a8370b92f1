#pragma once

#include <opflow/arrays/host_monoid.hpp>

namespace opflow::sweep {

/// Whether the grouping made no difference on runs of entries of any sign and size. If it makes none only for
/// some data, as in min(a + b, 255), the entries must be combined one by one. Throws an InputError if it
/// matters even for data from 0 to 1. The monoid computes in 64 bits, so that its dtypes are not to blame.
bool is_associative_for_all(const Definition& definition, const HostMonoid& monoid);

}  // namespace opflow::sweep
