// Gmsh's element types and the order of their nodes.
#pragma once

#include <opflow/core/element/matrix.hpp>
#include <opflow/core/mesh/mesh.hpp>
#include <opflow/io/mesh/scanner.hpp>

namespace opflow {

struct GmshType {
  int number;
  int dimension;
  int order;
  /// Fewer than the lattice has, for a triangle without interior nodes.
  int nodes;
};

/// Refuses, at the scanner's place, a type that is no simplex of order 1 to 4.
const GmshType& gmsh_type(int number, const Scanner& in);

/// The simplex with so many nodes, or null.
const GmshType* gmsh_type_with(int dimension, int nodes);

/// Takes values at an element's nodes to the lattice of its order.
Matrix to_lattice(const GmshType& type);

/// Takes elements of one type, as lists of positions in `points`, to MeshDescription::curved_nodes.
std::vector<Point> curved_nodes(const GmshType& type, std::span<const std::int32_t> nodes,
                                const std::vector<Point>& points);

}  // namespace opflow
