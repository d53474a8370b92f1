#pragma once

#include <opflow/core/types/inference.hpp>

namespace opflow {

/// Replaces each call that has a Callable::formula() by that, so that it fuses with the work around it.
/// `types` are those of `results`, and complete.
NamedExprs inline_calls(const NamedExprs& results, const Types& types);

}  // namespace opflow
