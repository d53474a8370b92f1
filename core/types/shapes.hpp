// The rules for shapes.
#pragma once

#include <opflow/core/types/network.hpp>

namespace opflow::typing {

/// Limits on one tensor. Each of its entries becomes code of its own.
constexpr int kMostEntries = 32768;
constexpr int kMostAxes = 8;

/// By node. Without a dimension, these are the shapes that hold in every dimension that the graph allows.
std::vector<std::optional<Shape>> infer_shapes(const Network& network);

}  // namespace opflow::typing
