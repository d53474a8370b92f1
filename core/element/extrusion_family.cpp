// Quadrilaterals, hexahedra and prisms. Each is a *base* drawn out along the last axis, so each of its tables
// is a product of the base's and a segment's. That is fast, and makes zeros exact.
#include <cmath>

#include <opflow/core/element/family.hpp>
#include <opflow/core/element/kronecker.hpp>
#include <opflow/core/element/lattice.hpp>
#include <opflow/core/element/simplex.hpp>
#include <opflow/core/element/vandermonde.hpp>

namespace opflow {
namespace {

constexpr ElementShape kLine = ElementShape::simplex(1);

/// The last two faces are the base's two copies, the *caps*. Each other face is one of the base's, drawn out.
int bottom_of(ElementShape shape) { return shape.faces() - 2; }
ElementShape base_of(ElementShape shape) { return shape.face(bottom_of(shape)); }
/// Above a vertex of the base, at one end of the line.
int vertex_above(ElementShape shape, int vertex, int end) {
  return shape.face_vertex(bottom_of(shape) + end, vertex);
}

/// Every point of the base at every point of the line, layer by layer.
Matrix in_layers(ElementShape shape, const Matrix& base, const Matrix& line) {
  Matrix points(base.rows * line.rows, shape.vertices());
  for (int row = 0; row < points.rows; ++row)
    for (int k = 0; k < base.columns; ++k)
      for (const int end : {0, 1})
        points(row, vertex_above(shape, k, end)) = base(row % base.rows, k) * line(row / base.rows, end);
  return points;
}

/// Where each point lies on the base and on the line.
struct Shadows {
  Matrix base, line;

  Shadows(ElementShape shape, const Matrix& points)
      : base(points.rows, base_of(shape).vertices()), line(points.rows, 2) {
    for (int row = 0; row < points.rows; ++row) {
      for (int k = 0; k < base.columns; ++k)
        for (const int end : {0, 1}) {
          base(row, k) += points(row, vertex_above(shape, k, end));
          line(row, end) += points(row, vertex_above(shape, k, end));
        }
      // Round-off in the sums must not move a point off a face.
      const double total = line(row, 0) + line(row, 1);
      for (const int end : {0, 1}) line(row, end) /= total;
      double sum = 0;
      for (int k = 0; k < base.columns; ++k) sum += base(row, k);
      for (int k = 0; k < base.columns; ++k) base(row, k) /= sum;
    }
  }
};

std::vector<double> layered(const std::vector<double>& base, const std::vector<double>& line) {
  std::vector<double> products;
  for (const double layer : line)
    for (const double entry : base) products.push_back(entry * layer);
  return products;
}

// Lattices

/// A line's points rise, unlike those of a segment's lattice.
Matrix rising_lattice(ElementShape shape, int order) {
  if (shape != kLine || order == 0) return family_of(shape).lattice(shape, order);
  std::vector<LatticePoint> points;
  for (int i = 0; i <= order; ++i) points.push_back({order - i, i});
  return barycentric_coordinates(points, 1);
}

Matrix extruded_lattice(ElementShape shape, int order) {
  return in_layers(shape, rising_lattice(base_of(shape), order), rising_lattice(kLine, order));
}

/// points × lattice, from the same for the lattices of the base and of a segment.
Matrix on_lattice(ElementShape shape, int order, const Matrix& base, const Matrix& line) {
  const auto rows_in = [&](ElementShape factor, const Matrix& points) {
    return find_points(points, factor.symmetries()[0].vertices, lattice(factor, order).points);
  };
  const Shadows nodes(shape, lattice(shape, order).points);
  const std::vector<int> across = rows_in(base_of(shape), nodes.base), along = rows_in(kLine, nodes.line);
  Matrix result(base.rows, nodes.base.rows);
  for (int row = 0; row < result.rows; ++row)
    for (int i = 0; i < result.columns; ++i) result(row, i) = base(row, across[i]) * line(row, along[i]);
  return result;
}

Matrix extruded_interpolation(ElementShape shape, int order, const Matrix& at) {
  const Shadows points(shape, at);
  return on_lattice(shape, order, lattice_interpolation(base_of(shape), order, points.base),
                    lattice_interpolation(kLine, order, points.line));
}

std::vector<Matrix> extruded_derivatives(ElementShape shape, int order, const Matrix& at) {
  const Shadows points(shape, at);
  const Matrix line = lattice_interpolation(kLine, order, points.line);
  std::vector<Matrix> derivatives = lattice_derivatives(base_of(shape), order, points.base);
  for (Matrix& derivative : derivatives) derivative = on_lattice(shape, order, derivative, line);
  derivatives.push_back(on_lattice(shape, order, lattice_interpolation(base_of(shape), order, points.base),
                                   lattice_derivatives(kLine, order, points.line)[0]));
  return derivatives;
}

// Rules and modes

Quadrature extruded_rule(ElementShape shape, int degree) {
  const Quadrature base = family_of(base_of(shape)).quadrature(base_of(shape), degree);
  const Quadrature line = kSimplices.quadrature(kLine, degree);
  return {in_layers(shape, base.points, line.points), layered(base.weights, line.weights)};
}

std::vector<Jet> extruded_modes(ElementShape shape, int order, const VertexWeights& at) {
  const ElementShape base = base_of(shape);
  VertexWeights on_base{}, on_line{};
  for (int k = 0; k < base.vertices(); ++k)
    for (const int end : {0, 1}) {
      on_base[k] += at[vertex_above(shape, k, end)];
      on_line[end] += at[vertex_above(shape, k, end)];
    }
  const std::vector<Jet> across = family_of(base).modes(base, order, on_base);
  std::vector<Jet> modes;
  for (const Jet& legendre : orthonormal_basis(1, order, on_line)) {
    Jet along{legendre.value};
    along.slope[base.dimension()] = legendre.slope[0];
    for (Jet mode : across) {
      mode.slope[base.dimension()] = 0;
      modes.push_back(mode * along);
    }
  }
  return modes;
}

// Elements

/// A derivative for each axis: those of the base, and then that along the line.
std::vector<Matrix> by_axis(const std::vector<Matrix>& across, const Matrix& line, const Matrix& base,
                            const Matrix& along) {
  std::vector<Matrix> derivatives;
  derivatives.reserve(across.size() + 1);
  for (const Matrix& derivative : across) derivatives.push_back(kronecker({derivative, line}));
  derivatives.push_back(kronecker({base, along}));
  return derivatives;
}

/// The face of a segment at one of its ends.
int end_face(int end) { return 1 - end; }
/// The one that a face of the element is drawn out from.
int face_of_base(const ReferenceElement& base, int face) {
  return base.shape == kLine ? end_face(face) : face;
}

class ExtrudedBasis final : public Basis {
 public:
  ExtrudedBasis(ReferenceElement base, ReferenceElement line)
      : base_(std::move(base)), line_(std::move(line)) {}

  Matrix values(const ReferenceElement& element, const Matrix& at) const override {
    const Shadows points(element.shape, at);
    const Matrix across = base_.interpolation(points.base), along = line_.interpolation(points.line);
    Matrix result(at.rows, element.nodes);
    for (int row = 0; row < at.rows; ++row)
      for (int layer = 0; layer < line_.nodes; ++layer)
        for (int i = 0; i < base_.nodes; ++i)
          result(row, layer * base_.nodes + i) = across(row, i) * along(row, layer);
    return result;
  }

  VolumeGrid volume_grid(const ReferenceElement& element, int degree) const override {
    const VolumeGrid base = base_.basis->volume_grid(base_, degree),
                     line = line_.basis->volume_grid(line_, degree);
    return {
        .rule = quadrature(element.shape, degree),
        .interpolation = kronecker({base.interpolation, line.interpolation}),
        .derivative = by_axis(base.derivative, line.interpolation, base.interpolation, line.derivative[0]),
        .projection = kronecker({base.projection, line.projection}),
        .weak_derivative =
            by_axis(base.weak_derivative, line.projection, base.projection, line.weak_derivative[0])};
  }

  std::vector<OnFace> face_grid(const ReferenceElement& /*element*/, int degree) const override {
    const VolumeGrid base = base_.basis->volume_grid(base_, degree),
                     line = line_.basis->volume_grid(line_, degree);
    const std::vector<OnFace> edges = base_.basis->face_grid(base_, degree);
    std::vector<OnFace> parts;
    for (int face = 0; face < base_.faces; ++face) {
      const OnFace& edge = edges[face_of_base(base_, face)];
      parts.push_back(
          {kronecker({edge.interpolation, line.interpolation}), kronecker({edge.lift, line.projection})});
    }
    for (const int end : {0, 1})
      parts.push_back({base.interpolation, kronecker({base.projection, line_.lift[end_face(end)]})});
    return parts;
  }

 private:
  ReferenceElement base_, line_;
};

/// Projects exactly, but takes derivatives and lifts with the diagonal mass matrix.
class CollocatedLine final : public Basis {
 public:
  explicit CollocatedLine(ReferenceElement exact) : exact_(std::move(exact)) {}

  Matrix values(const ReferenceElement& /*element*/, const Matrix& at) const override {
    return exact_.interpolation(at);
  }

  VolumeGrid volume_grid(const ReferenceElement& element, int degree) const override {
    VolumeGrid grid = exact_.basis->volume_grid(exact_, degree);
    grid.weak_derivative = {element.weak_derivative[0] * grid.projection};
    return grid;
  }

  std::vector<OnFace> face_grid(const ReferenceElement& element, int /*degree*/) const override {
    return {{identity_matrix(1), element.lift[0]}, {identity_matrix(1), element.lift[1]}};
  }

 private:
  ReferenceElement exact_;
};

void collocate(ReferenceElement& line) {
  line.basis = std::make_shared<CollocatedLine>(line);
  line.collocated = true;
  const std::vector<double>& weights = line.weights;
  line.mass = line.inverse_mass = line.mass_root = diagonal_matrix(weights);
  for (int i = 0; i < line.nodes; ++i) {
    line.inverse_mass(i, i) = 1 / weights[i];
    line.mass_root(i, i) = std::sqrt(weights[i]);
    for (int j = 0; j < line.nodes; ++j)
      line.weak_derivative[0](i, j) = line.derivative[0](j, i) * (weights[j] / weights[i]);
  }
  for (int face = 0; face < line.faces; ++face) {
    const int node = line.face_nodes[face][0];
    line.lift[face] = Matrix(line.nodes, 1);
    line.lift[face](node, 0) = 1 / weights[node];
  }
}

ReferenceElement lobatto_line(int order, bool collocated) {
  std::vector<VertexWeights> nodes;
  for (const Extended x : lobatto_points(order)) nodes.push_back({(1 - x) / 2, (1 + x) / 2});
  ReferenceElement line = element_from_modes(kLine, order, nodes);
  if (collocated) collocate(line);
  return line;
}

ReferenceElement extrude(ElementShape shape, ReferenceElement base, ReferenceElement line) {
  ReferenceElement element =
      element_with_nodes(shape, line.order, in_layers(shape, base.points, line.points));
  element.collocated = line.collocated;
  for (const auto matrix :
       {&ReferenceElement::mass, &ReferenceElement::inverse_mass, &ReferenceElement::mass_root,
        &ReferenceElement::to_modes, &ReferenceElement::from_modes})
    element.*matrix = kronecker({base.*matrix, line.*matrix});
  element.weights = layered(base.weights, line.weights);
  for (const int along : line.mode_degrees)
    for (const int across : base.mode_degrees) element.mode_degrees.push_back(std::max(across, along));

  const Matrix same_node = identity_matrix(base.nodes), same_layer = identity_matrix(line.nodes);
  element.derivative = by_axis(base.derivative, same_layer, same_node, line.derivative[0]);
  element.weak_derivative = by_axis(base.weak_derivative, same_layer, same_node, line.weak_derivative[0]);
  for (int face = 0; face < base.faces; ++face) {
    const int below = face_of_base(base, face);
    element.by_face[face].weights = layered(base.by_face[below].weights, line.weights);
    element.by_face[face].mass_root = kronecker({base.by_face[below].mass_root, line.mass_root});
    element.lift.push_back(kronecker({base.lift[below], same_layer}));
  }
  for (const int end : {0, 1}) {
    element.by_face[base.faces + end].weights = base.weights;
    element.by_face[base.faces + end].mass_root = base.mass_root;
    element.lift.push_back(kronecker({same_node, line.lift[end_face(end)]}));
  }
  element.basis = std::make_shared<ExtrudedBasis>(std::move(base), std::move(line));
  return element;
}

ReferenceElement extruded_element(ElementShape shape, int order, bool collocated) {
  const ReferenceElement line = lobatto_line(order, collocated);
  const ElementShape base = base_of(shape);
  if (base == kLine) return extrude(shape, line, line);
  if (base.is_tensor()) return extrude(shape, extrude(base, line, line), line);
  return extrude(shape, element_from_modes(base, order, solid_face_nodes(order)), line);
}

/// A flat element acts as a segment, and its inradius is d times the segment's.
void add_extruded_radii(ReferenceElement& element) {
  const int d = element.dimension, n = element.order + 1;
  // Without advection, the eigenvalue of Rusanov's flux is half of this.
  const double lift = element.collocated ? n * (n - 1) : n * (n + 1);
  const double first = d * (element.collocated ? lift + 1.5 : lift);
  element.transport_radius = d * (0.52 * lift + 0.5);
  element.br1_radius = 0.125 * first * first;
  element.ldg_radius = 0.4 * first * first;
  element.penalty_radius = 0.52 * d * d * n * n * lift;
}

}  // namespace

constinit const Family kExtrusions{.lattice = extruded_lattice,
                                   .lattice_interpolation = extruded_interpolation,
                                   .lattice_derivatives = extruded_derivatives,
                                   .quadrature = extruded_rule,
                                   .modes = extruded_modes,
                                   .element = extruded_element,
                                   .add_radii = add_extruded_radii};

}  // namespace opflow
