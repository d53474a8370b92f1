// The members of Workspace that read the mesh.
#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/compile/workspace.hpp>
#include <opflow/core/element/quadrature.hpp>

namespace opflow {
namespace {

using Mesh = kernel::MeshArray::Kind;

kernel::Array describe(const kernel::MeshArray& what, const ReferenceElement& element, DType real) {
  const int d = element.dimension, nodes = element.nodes;
  switch (what.kind) {
    case Mesh::Vertices: return {"vertices", {real, Extent::Element, element.shape.vertices() * d}};
    case Mesh::Metric: return {"metric", {real, Extent::Element, d * d}};
    case Mesh::Measure: return {"measure", {real, Extent::Element, 1}};
    case Mesh::Normals: return {"normals", {real, Extent::Face, d + 1}};
    case Mesh::Region: return {"region " + what.names[0], {DType::Bool, Extent::Element, 1}};
    case Mesh::Boundary: return {"boundary " + what.names[0], {DType::Bool, Extent::Face, 1}};
    case Mesh::Conditions: return {"conditions", {DType::Int32, Extent::Face, 1}};
    case Mesh::CurvedFaces: return {"curved faces", {DType::Bool, Extent::Face, 1}};
    case Mesh::Positions: return {"positions", {real, what.points, d}};
    case Mesh::Jacobian: return {"jacobian", {real, what.points, 1}};
    case Mesh::Cofactors: return {"cofactors", {real, what.points, d * d}};
    case Mesh::CurvedNormals: return {"curved normals", {real, what.points, d + 1}};
    case Mesh::Weights: return {"weights", {real, Extent::Node, 1}};
    case Mesh::Weighting: return {"curved mass", {real, Extent::Node, nodes}};
    case Mesh::Unweighting: return {"curved inverse mass", {real, Extent::Node, nodes}};
  }
  unreachable();
}

const std::vector<double>& reference_weights(const ReferenceElement& element, Extent points) {
  if (const int degree = degree_of(points))
    return quadrature(on_faces(points) ? element.shape.common_face() : element.shape, degree).weights;
  return points == Extent::Node ? element.weights : element.face_weights;
}

}  // namespace

Id Workspace::mesh_part(const kernel::MeshArray& what, int component) {
  if (!mesh_arrays_.contains(what)) {
    kernel::Array described = describe(what, element(), precision());
    if (what.is_curved()) described.type.elements = target_.curved_elements;
    mesh_arrays_[what] = array({{described.name, described.type, Source::Mesh, what}});
  }
  return part(mesh_arrays_[what], component);
}

Id Workspace::is_straight() {
  return has_curved() ? insert({.kind = Kind::Straight, .dtype = DType::Bool, .extent = Extent::Element})
                      : constant(1.0, DType::Bool);
}

Id Workspace::or_curved(Id straight, const kernel::MeshArray& what, int component) {
  return has_curved() ? where(is_straight(), straight, mesh_part(what, component)) : straight;
}

Id Workspace::vertex(int corner, int axis) {
  return mesh_part({Mesh::Vertices}, corner * dimension() + axis);
}

Id Workspace::coordinate(int axis) {
  Id sum = real(0);
  for (int corner = 0; corner < element().points.columns; ++corner) {
    const Id weight = table("vertex functions", Extent::Node, element().points, corner);
    sum = add(sum, multiply(weight, vertex(corner, axis)));
  }
  const Id stored = or_curved(sum, {Mesh::Positions, {}, Extent::Node}, axis);
  if (!target_.origin || target_.origin->at(axis) == 0) return stored;
  if (!origin_) origin_ = array({{"origin", {precision(), Extent::Uniform, dimension()}, Source::Number}});
  return add(part(*origin_, axis), stored);
}

bool Workspace::is_origin(Id id) const {
  return (*this)[id].kind == Kind::Part && (*this)[id].operands[0] == origin_;
}

Id Workspace::measure() { return mesh_part({Mesh::Measure}, 0); }
Id Workspace::flat_normal(int axis) { return mesh_part({Mesh::Normals}, axis); }
Id Workspace::normal(int axis) {
  return or_curved(flat_normal(axis), {Mesh::CurvedNormals, {}, Extent::FaceNode}, axis);
}
Id Workspace::jacobian(Extent grid) { return or_curved(real(1), {Mesh::Jacobian, {}, grid}); }

Id Workspace::faces_forward() {
  // Faces often contain an axis or a diagonal, but hardly ever this direction.
  constexpr std::array kDirection{1.0, 0.7390851332151607, 0.5671432904097838};
  Id along = real(0);
  for (int axis = 0; axis < dimension(); ++axis)
    along = add(along, multiply(real(kDirection[axis]), flat_normal(axis)));
  return apply(Function::Greater, {along, real(0)});
}

Id Workspace::face_scale(Extent points) {
  const Id whole = mesh_part({Mesh::Normals}, dimension());
  return degree_of(points) ? or_curved(whole, {Mesh::CurvedNormals, {}, points}, dimension()) : whole;
}

Id Workspace::metric(int reference_axis, int axis, Extent points) {
  const int entry = reference_axis * dimension() + axis;
  const Id straight = mesh_part({Mesh::Metric}, entry);
  return degree_of(points) ? or_curved(straight, {Mesh::Cofactors, {}, points}, entry) : straight;
}

Id Workspace::quadrature_weight(Extent points) {
  const std::vector<double>& weights = reference_weights(element(), points);
  Matrix column(point_count(points, element()), 1);
  for (int i = 0; i < column.rows; ++i) column(i, 0) = weights[i % weights.size()];
  const Id weight =
      table(fmt::format("{}weights {}", on_faces(points) ? "face " : "", degree_of(points)), points, column);
  if (points == Extent::Node) return multiply(measure(), or_curved(weight, {Mesh::Weights}));
  return multiply(multiply(measure(), on_faces(points) ? face_scale(points) : jacobian(points)), weight);
}

std::optional<Id> Workspace::geometry_on(Extent grid, Id nodal) {
  const Value value = (*this)[(*this)[nodal].kind == Kind::Interior ? (*this)[nodal].operands[0] : nodal];
  if (value.kind != Kind::Part) return std::nullopt;
  const kernel::Array& array = definition(value.operands[0]);
  if (array.source != Source::Mesh || array.mesh.points == Extent::Uniform) return std::nullopt;
  return mesh_part({array.mesh.kind, {}, grid}, value.index);
}

Id Workspace::is_curved_face() { return or_curved(constant(0.0, DType::Bool), {Mesh::CurvedFaces}); }

Extent Workspace::curved_grid(Extent kind) const {
  // On the volume, one of the two polynomials is differentiated.
  return with_degree(kind, 2 * element().order + metric_degree() - (kind == Extent::VolumeGrid));
}

Id Workspace::own_product(Mesh matrix, Id value) {
  if (!has_curved()) return value;
  return where(is_straight(), value, on_nodes(Kind::OwnProduct, {mesh_part({matrix}, 0), value}));
}

Id Workspace::weighted(Id value) { return own_product(Mesh::Weighting, value); }
Id Workspace::unweighted(Id value) { return own_product(Mesh::Unweighting, value); }

Id Workspace::in_region(const std::string& name) { return mesh_part({Mesh::Region, {name}}, 0); }
Id Workspace::on_boundary(const std::string& name) { return mesh_part({Mesh::Boundary, {name}}, 0); }

Id Workspace::takes_condition(const std::vector<std::string>& names, int which) {
  return apply(Function::Equal,
               {mesh_part({Mesh::Conditions, names}, 0), constant(which + 1.0, DType::Int32)});
}

Id Workspace::takes_any_condition(const std::vector<std::string>& names) {
  return convert(mesh_part({Mesh::Conditions, names}, 0), DType::Bool);
}

}  // namespace opflow
