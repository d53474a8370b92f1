// Lists of elements whose equations are solved together, in their order. None crosses to another rank.
#pragma once

#include <opflow/core/mesh/mesh.hpp>

namespace opflow {

using Chain = std::vector<std::int64_t>;

/// Each element by itself.
std::vector<Chain> single_elements(const Mesh& mesh);

/// The flat elements, which lie on one another as in a boundary layer. Diffusion and sound couple them much
/// more strongly along a stack than across it.
std::vector<Chain> stacks(const Mesh& mesh);

/// All elements, in compact patches that keep each stack together.
std::vector<Chain> patches(const Mesh& mesh);

}  // namespace opflow
