#pragma once

#include <opflow/arrays/host_monoid.hpp>

namespace opflow::sweep {

/// Throws an InputError for a member's neutral element that is wrong whatever the data: one that changes when
/// it is combined with itself, or changes every other value tried.
void require_neutral(const Definition& definition, const HostMonoid& monoid);

/// Whether it changed nothing wherever it was put among two entries, of any sign and size. Only then may it
/// fill the gaps of a tile. It may still change a single entry, as 0 does in hypot(0, -3).
bool is_neutral_for_all(const HostMonoid& monoid);

}  // namespace opflow::sweep
