#pragma once

#include <opflow/core/loop/layout.hpp>

namespace opflow::loop {

/// Of a scheduled nest on dense arrays. A condition that depends on data is taken to hold.
Counts count_work(const Nest& nest, const VariableTypes& types);

}  // namespace opflow::loop
