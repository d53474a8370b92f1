// The element-block Jacobi preconditioner of an operator that is known only by its action.
#pragma once

#include <opflow/solver/packing.hpp>

namespace opflow {

/// Each node holds its rows of its element's matrix. Throws an InputError if no tensor can.
Type block_type(const Packing& packing);

/// Finds the blocks by applying the operator to unit vectors, at once on all elements of a set in which no
/// two are within `depth` faces of each other, and inverts them. Throws a RunError if one is singular.
Field inverse_blocks(const Packing& packing, int depth, const std::function<Field(const Field&)>& apply);

/// Each element's matrix times its part of a packed vector.
Expr apply_blocks(const Packing& packing, const Expr& blocks, const Expr& vector);

}  // namespace opflow
