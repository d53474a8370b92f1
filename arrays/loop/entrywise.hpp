// Loop kernels that do the same to each entry of their arrays, and so are formulas.
#pragma once

#include <opflow/arrays/loop/nest.hpp>

namespace opflow::loop {

/// What each variable holds at the end, in terms of the values in `given`. None unless all statements share
/// loops over the whole of all arrays, and apply pointwise functions to the entries of their own iteration.
std::optional<std::map<std::string, Expr>> entrywise_values(const Nest& nest,
                                                            std::map<std::string, Expr> given);

}  // namespace opflow::loop
