#pragma once

#include <opflow/core/kernel/graph.hpp>

namespace opflow::kernel {

/// A cheaper value that equals `value`, if there is one. Nothing is regrouped. Beyond exact identities, a
/// zero factor removes its term, and small integer powers become products.
std::optional<Id> simplify(Graph& graph, const Value& value);

}  // namespace opflow::kernel
