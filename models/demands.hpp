// Holds the values of a model's blanks to their demands, as far as that can be told without a mesh.
#pragma once

#include <opflow/models/blueprint.hpp>

namespace opflow {

/// Throws an InputError if the value, or an entry of it, is a plain number that the blank rules out.
void check_range(const Blank& blank, const Expr& value);

}  // namespace opflow
