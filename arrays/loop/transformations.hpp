// Each changes a nest, and checks its own arguments. What they do together is checked when it is scheduled.
#pragma once

#include <opflow/arrays/loop/nest.hpp>

namespace opflow::loop {

void split_loop(Nest& nest, const std::string& index, int factor, LoopTag outer, LoopTag inner);
void tag_loop(Nest& nest, const std::string& index, LoopTag tag);
void reorder_loops(Nest& nest, const Names& indices);
void request_prefetch(Nest& nest, const std::string& array, const Names& loops);
void split_axis(Nest& nest, const std::string& array, int axis, int factor, AxisOrder order);
void fix_parameters(Nest& nest, const LoopParameters& values);
void assume(Nest& nest, std::string_view condition);
void simplify_indices(Nest& nest);

}  // namespace opflow::loop
