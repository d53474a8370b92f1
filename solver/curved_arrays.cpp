// The arrays of curved elements, from their maps.
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/element/grids.hpp>
#include <opflow/core/mesh/geometry.hpp>
#include <opflow/solver/block_values.hpp>
#include <opflow/solver/collocated_map.hpp>

namespace opflow {
namespace {

using What = kernel::MeshArray::Kind;
using kernel::Extent;
using points::operator*;
using points::operator-;

/// An element's map at some points, and its measure.
struct Samples {
  std::vector<MapSample> at;
  double measure;
};
using Sampler = std::function<Samples(std::int64_t element)>;

Sampler sampler(const Holders& holders, Extent points) {
  const Mesh& mesh = holders.mesh;
  const ReferenceElement& element = holders.element;
  if (!element.collocated)
    return [&mesh, map = CurvedMap(element.shape, mesh.geometric_order(), points_of(points, element))](
               std::int64_t e) {
      Samples samples{std::vector<MapSample>(map.size()), element_measure(mesh, e)};
      for (int i = 0; i < map.size(); ++i) samples.at[i] = map.at(mesh.map_nodes(e), i);
      return samples;
    };
  Matrix from_nodes = identity_matrix(element.nodes);
  if (points == Extent::FaceNode) from_nodes = rows_on_faces(element, from_nodes);
  if (degree_of(points)) from_nodes = element.interpolation(points_of(points, element));
  return [map = CollocatedMap(mesh, element), rows = SparseRows(from_nodes)](std::int64_t e) {
    const std::vector<MapSample> at_nodes = map.at_nodes(e);
    return Samples{rows * at_nodes, map.measure(at_nodes)};
  };
}

void add_normal(Holders::Entries& entries, const Point& face_vector, double measure) {
  entries.add(1 / points::length(face_vector) * face_vector);
  entries.add(points::length(face_vector) / measure);
}

void append_samples(std::vector<double>& values, const Holders& holders, const kernel::MeshArray& what) {
  const int d = holders.element.dimension, count = point_count(what.points, holders.element);
  const Sampler sample_of = sampler(holders, what.points);
  const int components = what.kind == What::Jacobian        ? 1
                         : what.kind == What::Cofactors     ? d * d
                         : what.kind == What::CurvedNormals ? d + 1
                                                            : d;
  holders.append(values, count * components, [&](std::int64_t e, Holders::Entries& entries) {
    const auto [samples, measure] = sample_of(e);
    for (int i = 0; i < count; ++i) {
      const MapSample& sample = samples[i];
      if (what.kind == What::Positions) entries.add(sample.position - holders.origin);
      if (what.kind == What::Jacobian) entries.add(sample.measure / measure);
      if (what.kind == What::Cofactors)
        for (int k = 0; k < d; ++k) entries.add(1 / measure * sample.cofactors[k]);
      if (what.kind == What::CurvedNormals)
        add_normal(entries, sample.face_vector(i * holders.element.faces / count), measure);
    }
  });
}

/// From each face's own nodes. The map of a pyramid has no derivative at the apex, but those of its faces
/// have.
void append_normals_of_faces(std::vector<double>& values, const Holders& holders) {
  const ReferenceElement& element = holders.element;
  const ElementShape shape = element.shape;
  const int order = holders.mesh.geometric_order();
  std::vector<std::vector<SparseRows>> derivatives;
  for (int face = 0; face < element.faces; ++face) {
    const std::vector<Matrix> dense =
        lattice_derivatives(shape.face(face), order, element.by_face[face].points);
    derivatives.emplace_back(dense.begin(), dense.end());
  }
  const Lattice& all = lattice(shape, order);
  holders.append(
      values, element.faces * element.nodes_per_face * 4, [&](std::int64_t e, Holders::Entries& entries) {
        const double measure = element_measure(holders.mesh, e);
        const std::span<const Point> nodes = holders.mesh.map_nodes(e);
        for (int face = 0; face < element.faces; ++face) {
          const std::vector<Point> offsets =
              mapped(all.on_faces[face][0], [&](int i) { return nodes[i] - nodes[0]; });
          const std::vector<Point> u = derivatives[face][0] * offsets, v = derivatives[face][1] * offsets;
          const double scale = shape.face_sense(face) * shape.face(face).measure();
          for (int i = 0; i < element.nodes_per_face; ++i) {
            const std::size_t node = std::min<std::size_t>(i, u.size() - 1);
            add_normal(entries, scale * points::cross(u[node], v[node]), measure);
          }
        }
      });
}

/// Gives the density of an element's measure at some points, over that measure, as a column.
using Densities = std::function<Matrix(std::int64_t element)>;

Densities jacobians(const Holders& holders, Extent points) {
  return [sample_of = sampler(holders, points)](std::int64_t e) {
    const auto [samples, measure] = sample_of(e);
    Matrix column(static_cast<int>(samples.size()), 1);
    for (int i = 0; i < column.rows; ++i) column(i, 0) = samples[i].measure / measure;
    return column;
  };
}

/// At the points of a tensor element's mass rule. Gauss's rule takes the Jacobian's projection, with which it
/// still integrates each basis function exactly.
Densities mass_densities(const Holders& holders) {
  const ReferenceElement& element = holders.element;
  if (element.collocated) return jacobians(holders, Extent::Node);
  const int degree = element.order + element.shape.jacobian_degree(holders.mesh.geometric_order());
  return [exact = jacobians(holders, with_degree(Extent::VolumeGrid, degree)),
          projection = volume_grid(element, 2 * element.order).interpolation *
                       volume_grid(element, degree).projection](std::int64_t e) {
    return projection * exact(e);
  };
}

/// For the nodes' weights in a collocated element too.
void append_densities(std::vector<double>& values, const Holders& holders, What what) {
  const Densities densities = mass_densities(holders);
  holders.append(values, holders.element.nodes, [&](std::int64_t e, Holders::Entries& entries) {
    const Matrix density = densities(e);
    for (int i = 0; i < density.rows; ++i)
      entries.add(what == What::InverseDensity ? 1 / density(i, 0)
                  : what == What::Weights      ? holders.element.weights[i] * density(i, 0)
                                               : density(i, 0));
  });
}

/// What follows from each element's exact mass matrix.
void append_from_mass(std::vector<double>& values, const Holders& holders, What what) {
  const ReferenceElement& element = holders.element;
  const int degree = 2 * element.order + element.shape.jacobian_degree(holders.mesh.geometric_order());
  const VolumeGrid& grid = volume_grid(element, degree);
  const Densities densities = jacobians(holders, with_degree(Extent::VolumeGrid, degree));
  const Matrix basis = transposed(grid.interpolation);
  const int each = element.nodes * (what == What::Weights ? 1 : element.nodes);
  holders.append(values, each, [&](std::int64_t e, Holders::Entries& entries) {
    const Matrix weights = scale_rows(grid.rule.weights, densities(e));
    Matrix result =
        basis * (what == What::Weights ? weights : scale_rows(weights.values, grid.interpolation));
    if (what == What::Weighting) result = element.inverse_mass * result;
    if (what == What::Unweighting) result = solve_positive(result, element.mass);
    for (const double entry : result.values) entries.add(entry);
  });
}

}  // namespace

void append_curved_values(std::vector<double>& values, const Holders& holders,
                          const kernel::MeshArray& what) {
  const ReferenceElement& element = holders.element;
  if (what.kind == What::CurvedFaces)
    holders.append(values, element.faces, [&](std::int64_t e, Holders::Entries& entries) {
      for (int face = 0; face < element.faces; ++face) entries.add(is_flat(holders.mesh, e, face) ? 0 : 1);
    });
  else if (what.kind == What::CurvedNormals && what.points == Extent::FaceNode &&
           element.shape == ElementShape::pyramid())
    append_normals_of_faces(values, holders);
  else if (what.kind < What::Density)
    append_samples(values, holders, what);
  else if (what.kind < What::Weights || element.collocated)
    append_densities(values, holders, what.kind);
  else
    append_from_mass(values, holders, what.kind);
}

std::optional<std::int64_t> find_folded(const Holders& holders) {
  std::vector<double> least;
  const Densities densities = mass_densities(holders);
  holders.append(least, 1, [&](std::int64_t e, Holders::Entries& entries) {
    entries.add(std::ranges::min(densities(e).values));
  });
  const auto found = std::ranges::find_if(least, [](double density) { return !(density > 0); });
  return found == least.end() ? std::nullopt : std::optional(holders.first + (found - least.begin()));
}

}  // namespace opflow
