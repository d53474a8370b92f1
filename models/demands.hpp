// Holds the values of a model's blanks to their demands, as far as that can be told without a mesh.
#pragma once

#include <opflow/models/blueprint.hpp>

namespace opflow {

/// Throws an InputError, at the current place, unless `value` has the blank's shape and meets its demand, as
/// far as `type` and its plain numbers tell. Only a boundary's data may use the normal.
void check_blank(const Blank& blank, const Expr& value, const Type& type, bool on_boundary);

}  // namespace opflow
