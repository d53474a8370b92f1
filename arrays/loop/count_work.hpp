#pragma once

#include <opflow/arrays/loop/storage.hpp>

namespace opflow::loop {

/// Of a scheduled nest on dense arrays. A condition that depends on data is taken to hold.
Counts count_work(const Nest& nest, const VariableTypes& types);

/// Of straight code in which each operation has a name of its own, as an InlineFunction emits it.
std::vector<Counts::Operation> operations_in(const code::Procedure& procedure);

}  // namespace opflow::loop
