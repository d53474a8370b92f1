// The extents of a kernel's variables, and whether subscripts stay within them.
#pragma once

#include <opflow/arrays/loop/nest.hpp>

namespace opflow::loop {

/// What a callee has taken it for, or else one more than the largest subscript. None if the axis has indirect
/// subscripts and no plain write.
std::optional<Expr> inferred_extent(const Nest& nest, const std::string& variable, std::size_t axis);

/// Gives extents to the variables that lack them. One that cannot be inferred becomes a parameter.
void infer_extents(Nest& nest);

/// Where the subscript on `axis` is out of bounds. None unless both it and the extent are affine.
std::optional<Set> out_of_bounds(const Nest& nest, const Use& use, std::size_t axis);
/// Whether only the running kernel can tell that.
bool needs_check(const Nest& nest, const Use& use, std::size_t axis);
/// On any axis.
bool needs_check(const Nest& nest, const Use& use);

/// Adds the requirements that keep accesses in bounds. Throws for one that breaks them whenever it runs.
void require_bounds(Nest& nest);

/// The values of the parameters for which the kernel may leave an entry of the variable unwritten.
Set partly_written(const Nest& nest, const Variable& variable);

}  // namespace opflow::loop
