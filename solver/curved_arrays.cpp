// The arrays of curved elements, from their maps.
#include <opflow/core/mesh/curved.hpp>

#include <opflow/core/element/grids.hpp>
#include <opflow/core/mesh/geometry.hpp>
#include <opflow/solver/mesh_arrays.hpp>

namespace opflow {
namespace {

using What = kernel::MeshArray::Kind;
using kernel::Extent;
using points::operator*;
using points::operator-;

Matrix points_of(Extent points, const ReferenceElement& element) {
  if (points == Extent::Node) return element.points;
  if (points == Extent::FaceNode) return rows_on_faces(element, element.points);
  return on_faces(points) ? face_grid(element, degree_of(points)).points
                          : quadrature(element.shape, degree_of(points)).points;
}

std::vector<double> curved_faces(const Mesh& mesh, std::int32_t elements) {
  const Bends bends(mesh.shape(), mesh.geometric_order());
  std::vector<double> flags;
  for (std::int32_t e = 0; e < elements; ++e)
    for (int face = 0; face < mesh.faces_per_element(); ++face)
      flags.push_back(bends.any(corners_of(mesh, e), mesh.curved_nodes(e), face));
  return flags;
}

std::vector<double> samples(const Space& space, std::int32_t elements, const kernel::MeshArray& what) {
  const int d = space.mesh->dimension();
  const CurvedMap map(space.mesh->shape(), space.mesh->geometric_order(),
                      points_of(what.points, space.blocks[0].element));
  std::vector<double> values;
  const auto append = [&](const Point& point) {
    values.insert(values.end(), point.begin(), point.begin() + d);
  };
  for (std::int32_t e = 0; e < elements; ++e) {
    const double measure = what.kind == What::Positions ? 1 : element_geometry(*space.mesh, e).measure;
    for (int i = 0; i < map.size(); ++i) {
      const MapSample sample = map.at(space.mesh->curved_nodes(e), i);
      if (what.kind == What::Positions) append(sample.position - space.origin);
      if (what.kind == What::Jacobian) values.push_back(sample.measure / measure);
      if (what.kind == What::Cofactors)
        for (int k = 0; k < d; ++k) append(1 / measure * sample.cofactors[k]);
      if (what.kind != What::CurvedNormals) continue;
      const Point outward = sample.face_vector(i * space.blocks[0].element.faces / map.size());
      append(1 / points::length(outward) * outward);
      values.push_back(points::length(outward) / measure);
    }
  }
  return values;
}

/// What follows from each element's exact mass matrix.
std::vector<double> from_mass(const Space& space, std::int32_t elements, What what) {
  const ReferenceElement& element = space.blocks[0].element;
  const int degree = 2 * element.order + element.shape.jacobian_degree(space.mesh->geometric_order());
  const VolumeGrid& grid = volume_grid(element, degree);
  const std::vector<double> jacobians =
      samples(space, elements, {What::Jacobian, {}, with_degree(Extent::VolumeGrid, degree)});
  const Matrix basis = transposed(grid.interpolation);
  std::vector<double> values;
  for (std::int32_t e = 0; e < elements; ++e) {
    Matrix weights(grid.rule.points.rows, 1);
    for (int i = 0; i < weights.rows; ++i)
      weights(i, 0) = grid.rule.weights[i] * jacobians[static_cast<std::size_t>(e) * weights.rows + i];
    Matrix result =
        basis * (what == What::Weights ? weights : scale_rows(weights.values, grid.interpolation));
    if (what == What::Weighting) result = element.inverse_mass * result;
    if (what == What::Unweighting) result = solve_positive(result, element.mass);
    values.insert(values.end(), result.values.begin(), result.values.end());
  }
  return values;
}

}  // namespace

std::vector<double> curved_values(const Space& space, const kernel::MeshArray& what) {
  const std::int32_t elements = space.curved_elements();
  if (what.kind == What::CurvedFaces) return curved_faces(*space.mesh, elements);
  return what.kind >= What::Weights ? from_mass(space, elements, what.kind) : samples(space, elements, what);
}

}  // namespace opflow
