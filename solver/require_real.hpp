// Converting a value to a real field's dtype would lose its imaginary part.
#pragma once

#include <set>

#include <opflow/core/types/inference.hpp>

namespace opflow {

/// Throws a TypeError if `type`, which is that of `e`, is complex. `what` names the value in the message.
void require_real(const Expr& e, const Type& type, std::string_view what,
                  std::string_view fix = "take its real(), imag() or abs()");
/// Likewise for the value of each field that is not among `complex_fields`. Its name follows `what`.
void require_real(const NamedExprs& values, const Types& types, std::string_view what,
                  const std::set<std::string>& complex_fields = {});

}  // namespace opflow
