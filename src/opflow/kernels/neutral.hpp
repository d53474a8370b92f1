#pragma once

#include <opflow/core/compile/inline_function.hpp>
#include <opflow/kernels/definition.hpp>

namespace opflow::sweep {

/// Throws an InputError for a member's neutral element that is wrong whatever the data: one that changes when
/// it is combined with itself, or changes every other value tried. Devices use it a different number of
/// times. Both functions have a result for each member.
void require_neutral(const Definition& definition, const InlineFunction& neutral,
                     const InlineFunction& combine);

}  // namespace opflow::sweep
