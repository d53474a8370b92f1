// States, monitors and output hold real numbers, and converting to those would lose an imaginary part.
#pragma once

#include <opflow/core/types/inference.hpp>

namespace opflow {

/// Throws a TypeError if `type`, which is that of `e`, is complex. `what` names the value in the message.
void require_real(const Expr& e, const Type& type, std::string_view what);
/// Likewise for each result, whose name follows `what`.
void require_real(const NamedExprs& results, const Types& types, std::string_view what);

}  // namespace opflow
