// From a grid to the elements of a mesh. No value leaves the range that the grid has in its element.
#pragma once

#include <opflow/io/grid/grid.hpp>

namespace opflow {

/// This rank's values, in the order of Field::values(). Throws an InputError if one is not finite.
std::vector<double> sample(const Grid& grid, const Mesh& mesh, int order, const DataSource& source);

}  // namespace opflow
