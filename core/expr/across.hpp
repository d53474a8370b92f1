#pragma once

#include <opflow/core/expr/op.hpp>

namespace opflow {

/// The value that `e` has for the element across each face, at the same points and in this side's order. A
/// boundary face gives its own. Unlike exterior(), it knows no boundary states and does not look into `e`,
/// which passes through memory: the normal and the coordinates in it are the neighbour's too.
inline Expr across(const Expr& e) { return {Op::Across, {e}, {}, e.place()}; }

}  // namespace opflow
