#include <opflow/core/kernel/array.hpp>

#include <opflow/core/element/grids.hpp>
#include <opflow/core/types/promotion.hpp>

namespace opflow::kernel {

int point_count(Extent extent, const ReferenceElement& element) {
  switch (extent) {
    case Extent::Uniform:
    case Extent::Element: return 1;
    case Extent::Face: return element.faces;
    case Extent::FaceNode: return element.faces * element.nodes_per_face;
    case Extent::Node: return element.nodes;
    default: break;
  }
  if (within(Extent::Points, extent)) return 1;
  if (on_faces(extent)) return element.faces * points_per_face(element.shape, degree_of(extent));
  return quadrature(element.shape, degree_of(extent)).points.rows;
}

int points_on_face(Extent extent, const ReferenceElement& element, int face) {
  const ElementShape shape = element.shape.face(face);
  if (const int degree = degree_of(extent)) return quadrature(shape, degree).points.rows;
  return extent == Extent::FaceNode ? shape.nodes(element.order) : 1;
}

Matrix points_of(Extent points, const ReferenceElement& element) {
  if (points == Extent::Node) return element.points;
  if (points == Extent::FaceNode) return rows_on_faces(element, element.points);
  return on_faces(points) ? face_grid(element, degree_of(points)).points
                          : quadrature(element.shape, degree_of(points)).points;
}

Extent extent_of(const Domain& domain) {
  const int degree = domain.quadrature;
  switch (domain.kind) {
    case Domain::Kind::Scalar: return Extent::Uniform;
    case Domain::Kind::Element: return Extent::Element;
    case Domain::Kind::Points: return with_count(Extent::Points, domain.count);
    case Domain::Kind::Volume: return degree ? with_degree(Extent::VolumeGrid, degree) : Extent::Node;
    default: return degree ? with_degree(Extent::FaceGrid, degree) : Extent::FaceNode;
  }
}

std::size_t domain_axes(const Domain& domain) {
  switch (domain.kind) {
    case Domain::Kind::Scalar: return 0;
    case Domain::Kind::Element:
    case Domain::Kind::Points: return 1;
    case Domain::Kind::Volume: return 2;
    default: return 3;
  }
}

ArrayType array_type(const Type& type) {
  return {real_part(*type.dtype), extent_of(*type.domain), type.shape->size() * parts_of(*type.dtype)};
}

ArrayType in_memory(ArrayType type) {
  if (count_of(type.extent)) return {type.dtype, Extent::Element, type.components, count_of(type.extent)};
  return type;
}

}  // namespace opflow::kernel
