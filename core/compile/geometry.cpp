// The members of Workspace that read the mesh.
#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/compile/workspace.hpp>
#include <opflow/core/element/grids.hpp>

namespace opflow {
namespace {

using Mesh = kernel::MeshArray::Kind;

kernel::Array describe(const kernel::MeshArray& what, const Workspace& graph) {
  const DType real = graph.precision();
  const int d = graph.dimension();
  const int nodes = graph.most([&](const ReferenceElement& element) {
    const auto is_this = [&](const ReferenceElement& other, bool) { return &other == &element; };
    return graph.groups(is_this) & what.groups ? element.nodes : 0;
  });
  switch (what.kind) {
    case Mesh::Vertices: return {"vertices", {real, Extent::Element, graph.corners() * d}};
    case Mesh::Metric: return {"metric", {real, Extent::Element, d * d}};
    case Mesh::Measure: return {"measure", {real, Extent::Element, 1}};
    case Mesh::PenaltyMeasure: return {"penalty measure", {real, Extent::Element, 1}};
    case Mesh::Normals: return {"normals", {real, Extent::Face, d + 1}};
    case Mesh::Region: return {"region " + what.names[0], {DType::Bool, Extent::Element, 1}};
    case Mesh::Boundary: return {"boundary " + what.names[0], {DType::Bool, Extent::Face, 1}};
    case Mesh::Conditions: return {"conditions", {DType::Int32, Extent::Face, 1}};
    case Mesh::Distance: return {"distance " + what.names[0], {real, Extent::Node, 1}};
    case Mesh::CurvedFaces: return {"curved faces", {DType::Bool, Extent::Face, 1}};
    case Mesh::Positions: return {"positions", {real, what.points, d}};
    case Mesh::Jacobian: return {"jacobian", {real, what.points, 1}};
    case Mesh::Cofactors: return {"cofactors", {real, what.points, d * d}};
    case Mesh::CurvedNormals: return {"curved normals", {real, what.points, d + 1}};
    case Mesh::Density: return {"density", {real, what.points, 1}};
    case Mesh::InverseDensity: return {"inverse density", {real, what.points, 1}};
    case Mesh::Weights: return {"weights", {real, Extent::Node, 1}};
    case Mesh::Weighting: return {"curved mass", {real, Extent::Node, nodes}};
    case Mesh::Unweighting: return {"curved inverse mass", {real, Extent::Node, nodes}};
  }
  unreachable();
}

}  // namespace

Matrix reference_weights(const ReferenceElement& element, Extent points) {
  const int degree = degree_of(points);
  Matrix column(point_count(points, element), 1);
  auto next = column.values.begin();
  if (!on_faces(points))
    std::ranges::copy(degree ? quadrature(element.shape, degree).weights : element.weights, next);
  for (int face = 0; on_faces(points) && face < element.faces; ++face)
    next =
        std::ranges::copy(
            degree ? face_grid(element, degree).by_face[face].weights : element.by_face[face].weights, next)
            .out;
  return column;
}

Id Workspace::mesh_part(kernel::MeshArray what, int component) {
  if (what.is_curved()) what.groups &= curved_groups();
  if (!mesh_arrays_.contains(what)) {
    kernel::Array described = describe(what, *this);
    described.type.groups = what.groups;

    mesh_arrays_[what] = array({{described.name, described.type, Source::Mesh, what}});
  }
  return part(mesh_arrays_[what], component);
}

kernel::Groups Workspace::curved_groups() const {
  return groups([](const ReferenceElement&, bool curved) { return curved; });
}

Id Workspace::is_straight() {
  return in_groups([](const ReferenceElement&, bool curved) { return !curved; });
}

Id Workspace::sums_by_parts() { return collocated() ? is_straight() : constant(1.0, DType::Bool); }

Id Workspace::or_curved(Id straight, const kernel::MeshArray& what, int component) {
  const kernel::Groups holders = what.groups & curved_groups();
  return holders ? where(in_groups(all_groups() & ~holders), straight, mesh_part(what, component)) : straight;
}

int Workspace::corners() const {
  return most([](const ReferenceElement& element) { return element.shape.vertices(); });
}

Id Workspace::vertex(int corner, int axis) {
  return mesh_part({Mesh::Vertices}, corner * dimension() + axis);
}

Id Workspace::coordinate(int axis) {
  Id sum = real(0);
  for (int corner = 0; corner < corners(); ++corner) {
    const Id weight = table("vertex functions", Extent::Node, &ReferenceElement::points, corner);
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

Id Workspace::penalty_measure() {
  const auto differs = [](const ReferenceElement& element, bool) {
    return !element.shape.is_always_affine();
  };
  return groups(differs) ? mesh_part({Mesh::PenaltyMeasure}, 0) : measure();
}

Id Workspace::flat_normal(int axis) { return mesh_part({Mesh::Normals}, axis); }
Id Workspace::normal(int axis) {
  return or_curved(flat_normal(axis), {Mesh::CurvedNormals, {}, Extent::FaceNode}, axis);
}
Id Workspace::jacobian(Extent grid) { return or_curved(real(1), {Mesh::Jacobian, {}, grid}); }

Id Workspace::inverse_jacobian() { return or_curved(real(1), {Mesh::InverseDensity, {}, Extent::Node}); }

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
  return on_faces(points) ? or_curved(whole, {Mesh::CurvedNormals, {}, points}, dimension()) : whole;
}

Id Workspace::height_ratio() {
  return per_shape([&](const ReferenceElement& element) { return real(element.shape.least_height_ratio()); });
}

Id Workspace::metric(int reference_axis, int axis, Extent points) {
  const int entry = reference_axis * dimension() + axis;
  const Id straight = mesh_part({Mesh::Metric}, entry);
  return points == Extent::Element ? straight : or_curved(straight, {Mesh::Cofactors, {}, points}, entry);
}

Id Workspace::reference_weight(Extent points) {
  return table(fmt::format("{}weights {}", on_faces(points) ? "face " : "", degree_of(points)), points,
               [points](const ReferenceElement& element) { return reference_weights(element, points); });
}

Id Workspace::quadrature_weight(Extent points) {
  const Id weight = reference_weight(points);
  if (points == Extent::Node) return multiply(measure(), or_curved(weight, {Mesh::Weights}));
  return multiply(multiply(measure(), on_faces(points) ? face_scale(points) : jacobian(points)), weight);
}

Id Workspace::without_padding(Id value, Extent points, kernel::Word instead) {
  if (!on_faces(points)) return value;
  const auto counts = [points](const ReferenceElement& element, int point) {
    const int per_face = point_count(points, element) / element.faces;
    return point % per_face < points_on_face(points, element, point / per_face);
  };
  return where(mask(fmt::format("no padding {}", degree_of(points)), points, counts), value,
               constant(instead, (*this)[value].dtype));
}

std::optional<Id> Workspace::geometry_on(Extent grid, Id nodal) {
  const Value value = (*this)[(*this)[nodal].kind == Kind::Interior ? (*this)[nodal].operands[0] : nodal];
  if (value.kind != Kind::Part) return std::nullopt;
  const kernel::Array& array = definition(value.operands[0]);
  if (array.source != Source::Mesh || array.mesh.points == Extent::Uniform) return std::nullopt;
  return mesh_part({array.mesh.kind, {}, grid}, value.index);
}

Id Workspace::is_curved_face() { return or_curved(constant(0.0, DType::Bool), {Mesh::CurvedFaces}); }

int Workspace::most_if_curved(const OfElement<int>& count) const {
  int largest = 0;
  for (const auto& [element, curved] : target_.blocks)
    if (curved) largest = std::max(largest, count(*element));
  return largest;
}

int Workspace::metric_degree() const {
  if (collocated()) return order();
  return most_if_curved(
      [&](const ReferenceElement& e) { return e.shape.metric_degree(target_.geometric_order); });
}

Extent Workspace::curved_grid(Extent kind) const {
  // On the volume, one of the two polynomials is differentiated.
  if (kind == Extent::VolumeGrid) return with_degree(kind, 2 * order() + metric_degree() - 1);
  return with_degree(kind, 2 * order() + most_if_curved([&](const ReferenceElement& element) {
                             int degree = 0;
                             for (int face = 0; face < element.faces; ++face)
                               degree = std::max(
                                   degree, element.shape.face(face).jacobian_degree(target_.geometric_order));
                             return degree;
                           }));
}

/// A tensor element's mass matrix is diagonal at the points of a rule, so it stores only a density there.
Id Workspace::weighted_by(Mesh matrix, Mesh density, Id value) {
  Id result = value;
  for (int block = 0; block < std::ssize(target_.blocks); ++block) {
    const auto& [element, curved] = target_.blocks[block];
    if (!curved) continue;
    const kernel::Groups group = kernel::group_of(block, true);
    const auto scaled = [&](Extent points, Id factor) {
      return multiply(or_curved(real(1), {density, {}, points, group}), factor);
    };
    Id own = 0;
    if (element->collocated) {
      // As a product it is an operator's result, which traces and grids take whole.
      const auto identity = [](const ReferenceElement& e) { return identity_matrix(e.nodes); };
      own = product({{matrix_over(Extent::Node, "identity", identity), scaled(Extent::Node, value)}});
    } else if (element->shape.is_tensor()) {
      const Extent grid = with_degree(Extent::VolumeGrid, 2 * order());
      own = product(
          {{projection_matrix(grid), scaled(grid, product({{interpolation_matrix(grid), value}}, grid))}});
    } else {
      own = on_nodes(Kind::OwnProduct, {mesh_part({matrix, {}, Extent::Uniform, group}, 0), value});
    }
    result = where(in_groups(all_groups() & ~group), result, own);
  }
  return result;
}

Id Workspace::weighted(Id value) { return weighted_by(Mesh::Weighting, Mesh::Density, value); }
Id Workspace::unweighted(Id value) { return weighted_by(Mesh::Unweighting, Mesh::InverseDensity, value); }

Id Workspace::in_region(const std::string& name) { return mesh_part({Mesh::Region, {name}}, 0); }
Id Workspace::on_boundary(const std::string& name) { return mesh_part({Mesh::Boundary, {name}}, 0); }

Id Workspace::distance(const std::string& name, std::vector<std::string> conditions) {
  conditions.insert(conditions.begin(), name);
  return mesh_part({Mesh::Distance, std::move(conditions)}, 0);
}

Id Workspace::takes_condition(const std::vector<std::string>& names, int which) {
  return apply(Function::Equal,
               {mesh_part({Mesh::Conditions, names}, 0), constant(which + 1.0, DType::Int32)});
}

Id Workspace::takes_any_condition(const std::vector<std::string>& names) {
  return convert(mesh_part({Mesh::Conditions, names}, 0), DType::Bool);
}

}  // namespace opflow
