#include <opflow/core/compile/workspace.hpp>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {
namespace {

using Mesh = kernel::MeshArray::Kind;

kernel::Array describe(const kernel::MeshArray& what, int d, DType real) {
  switch (what.kind) {
    case Mesh::Vertices: return {"vertices", {real, Extent::Element, (d + 1) * d}};
    case Mesh::Metric: return {"metric", {real, Extent::Element, d * d}};
    case Mesh::Measure: return {"measure", {real, Extent::Element, 1}};
    case Mesh::Normals: return {"normals", {real, Extent::Face, d + 1}};
    case Mesh::Region: return {"region " + what.names[0], {DType::Bool, Extent::Element, 1}};
    case Mesh::Boundary: return {"boundary " + what.names[0], {DType::Bool, Extent::Face, 1}};
    case Mesh::Conditions: return {"conditions", {DType::Int32, Extent::Face, 1}};
  }
  unreachable();
}

}  // namespace

Id Workspace::mesh_part(const kernel::MeshArray& what, int component) {
  if (!mesh_arrays_.contains(what)) {
    const kernel::Array described = describe(what, dimension(), precision_);
    mesh_arrays_[what] = array({{described.name, described.type, Source::Mesh, what}});
  }
  return part(mesh_arrays_[what], component);
}

Id Workspace::table(const std::string& name, Extent extent, const Matrix& entries, int column) {
  return insert({.kind = Kind::Table,
                 .dtype = precision_,
                 .extent = extent,
                 .index = column,
                 .matrices = {add_matrix({name, extent, std::make_shared<Matrix>(entries)})}});
}

Id Workspace::coordinate(int axis) {
  Id sum = real(0);
  for (int corner = 0; corner < element_.barycentric.columns; ++corner) {
    const Id weight = table("barycentric", Extent::Node, element_.barycentric, corner);
    sum = add(sum, multiply(weight, mesh_part({Mesh::Vertices}, corner * dimension() + axis)));
  }
  return sum;
}

Id Workspace::metric(int reference_axis, int axis) {
  return mesh_part({Mesh::Metric}, reference_axis * dimension() + axis);
}
Id Workspace::measure() { return mesh_part({Mesh::Measure}, 0); }
Id Workspace::normal(int axis) { return mesh_part({Mesh::Normals}, axis); }
Id Workspace::face_scale() { return mesh_part({Mesh::Normals}, dimension()); }
Id Workspace::in_region(const std::string& name) { return mesh_part({Mesh::Region, {name}}, 0); }
Id Workspace::on_boundary(const std::string& name) { return mesh_part({Mesh::Boundary, {name}}, 0); }

Id Workspace::takes_condition(const std::vector<std::string>& names, int which) {
  return apply(Function::Equal,
               {mesh_part({Mesh::Conditions, names}, 0), constant(which + 1.0, DType::Int32)});
}

Id Workspace::takes_any_condition(const std::vector<std::string>& names) {
  return convert(mesh_part({Mesh::Conditions, names}, 0), DType::Bool);
}

Id Workspace::quadrature_weight(Extent extent) {
  const bool volume = extent == Extent::Node;
  const std::vector<double>& weights = volume ? element_.weights : element_.face_weights;
  Matrix column(points(extent, element_), 1);
  for (int i = 0; i < column.rows; ++i) column(i, 0) = weights[i % weights.size()];
  const Id size = volume ? measure() : multiply(measure(), face_scale());
  return multiply(size, table(volume ? "weights" : "face weights", extent, column, 0));
}

Id Workspace::table_on_faces(Id id) {
  const kernel::ElementMatrix whole = matrix((*this)[id].matrices[0]);
  Matrix rows(points(Extent::FaceNode, element_), whole.entries->columns);
  for (int i = 0; i < rows.rows; ++i) {
    const int node = element_.face_nodes[i / element_.nodes_per_face][i % element_.nodes_per_face];
    for (int column = 0; column < rows.columns; ++column) rows(i, column) = (*whole.entries)(node, column);
  }
  return table(whole.name + " on faces", Extent::FaceNode, rows, (*this)[id].index);
}

int Workspace::volume_matrix(const std::string& name, const Matrix& entries) {
  return add_matrix({name, Extent::Node, std::make_shared<Matrix>(entries)});
}

int Workspace::face_matrix(const std::string& name, const std::map<int, Matrix>& blocks) {
  auto whole = std::make_shared<Matrix>(element_.nodes, points(Extent::FaceNode, element_));
  for (const auto& [face, block] : blocks)
    for (int row = 0; row < block.rows; ++row)
      for (int i = 0; i < block.columns; ++i)
        (*whole)(row, face* element_.nodes_per_face + i) = block(row, i);
  return add_matrix({name, Extent::FaceNode, whole});
}

Id Workspace::product(const std::vector<std::pair<int, Id>>& terms) {
  Value sum{.kind = Kind::Product, .dtype = precision_, .extent = Extent::Node};
  for (const auto& [matrix, vector] : terms) {
    if (equals(vector, 0)) continue;
    sum.matrices.push_back(matrix);
    sum.operands.push_back(vector);
  }
  return sum.operands.empty() ? real(0) : insert(std::move(sum));
}

}  // namespace opflow
