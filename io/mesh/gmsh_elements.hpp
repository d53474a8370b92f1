// Gmsh's element types and the order of their nodes.
#pragma once

#include <opflow/core/element/shape.hpp>
#include <opflow/core/mesh/mesh.hpp>
#include <opflow/io/mesh/scanner.hpp>

namespace opflow {

struct GmshType {
  int number;
  ElementShape shape;
  int order;
  /// An *incomplete* type has nodes only on its edges, and so fewer than the lattice.
  int nodes;
};

/// Refuses, at the scanner's place, a type that has not an order from 1 to 4.
const GmshType& gmsh_type(int number, const Scanner& in);

/// The type with so many nodes, or null. A complete one comes before an incomplete one.
const GmshType* gmsh_type_with(ElementShape shape, int nodes);

/// Where Gmsh's reference element has a vertex.
Point gmsh_vertex(ElementShape shape, int vertex);

/// Takes values at an element's nodes to the lattice of its order.
const Matrix& to_lattice(const GmshType& type);

/// Appends one element, whose `nodes` are positions in `points`, to MeshDescription::curved_nodes.
void append_curved_nodes(const GmshType& type, std::span<const std::int32_t> nodes,
                         const std::vector<Point>& points, std::vector<Point>& curved_nodes);

}  // namespace opflow
