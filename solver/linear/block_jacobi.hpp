// The element-block Jacobi preconditioner of an operator that is known only by its action.
#pragma once

#include <opflow/solver/packing.hpp>

namespace opflow {

/// Stand-ins for the blocks, by their names as inputs. There is a field for each entry of the packed vector,
/// in which each node holds its row of its element's matrix. Throws an InputError if they cannot be had.
Fields placeholder_blocks(const Packing& packing);

/// Finds the blocks by applying the operator to unit vectors, at once on all elements of a set in which no
/// two are within `depth` faces of each other, and inverts them. Throws a RunError if one is singular.
Fields inverse_blocks(const Packing& packing, int depth, const std::function<Field(const Field&)>& apply);

/// Each element's matrix times its part of a packed vector.
Expr apply_blocks(const Packing& packing, const Expr& vector);

}  // namespace opflow
