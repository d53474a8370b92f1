#pragma once

#include <opflow/core/kernel/graph.hpp>

namespace opflow::kernel {

/// Gives a component of the array of that name.
using PartReader = std::function<Word(const std::string& array, int component)>;

/// Computes pointwise `roots` at one point, on the host. The result is indexed by id.
std::vector<Word> evaluate(const Graph& graph, std::span<const Id> roots, const PartReader& read);

}  // namespace opflow::kernel
