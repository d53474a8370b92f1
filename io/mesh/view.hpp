// Values on a mesh, from the views of a Gmsh file: $NodeData, $ElementData and $ElementNodeData.
#pragma once

#include <opflow/core/expr/type.hpp>
#include <opflow/core/mesh/blocks.hpp>
#include <opflow/io/mesh/read_mesh.hpp>

namespace opflow {

/// A polynomial on each element. `dg.field(view.values(dg.order()), view.type())` puts it on a device.
struct View {
  std::vector<ElementBlock> blocks;
  int degree = 0;
  Shape shape;
  /// By element, then point of its shape's lattice of that degree, then entry.
  std::vector<double> at_lattice;

  /// Per element if the degree is 0, and otherwise on the volume. The dtype is left open.
  Type type() const { return {degree == 0 ? Domain::element() : Domain::volume(), shape}; }
  /// At the nodes of a discretization of this order, in the order of Field::values().
  std::vector<double> values(int order) const;
};

/// Gmsh's vectors and tensors have three dimensions. They are cut to the mesh's if that drops only zeros.
/// Throws an InputError if the view is not there, belongs to another mesh, or lacks a value.
/// Collective: rank 0 reads the file, and each rank gets the values on its part of the mesh.
View read_view(const Mesh& mesh, const DataSource& source);

/// The same for the contents of a file that holds both the mesh and the view.
View parse_view(const Mesh& mesh, std::string_view contents, const DataSource& source);

}  // namespace opflow
