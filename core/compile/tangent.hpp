// Forward differentiation. On the scalar graph tensors and complex values are split, and boundary states are
// plain choices, so few rules cover the whole language.
#pragma once

#include <opflow/core/compile/workspace.hpp>

namespace opflow {

/// The first-order change of each of `values`, if each key of `changes`, a part of an array, moves by its
/// value. Throws a TypeError if that passes through a kernel or host function of the user's.
std::vector<Id> tangents(Workspace& graph, const std::vector<Id>& values, const std::map<Id, Id>& changes);

}  // namespace opflow
