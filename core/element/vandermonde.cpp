#include <opflow/core/element/vandermonde.hpp>

#include <map>
#include <mutex>

#include <Eigen/Cholesky>
#include <Eigen/LU>

#include <opflow/core/base/memo.hpp>
#include <opflow/core/element/family.hpp>
#include <opflow/core/element/lattice.hpp>

namespace opflow {
namespace {

using Dense = Eigen::Matrix<Extended, Eigen::Dynamic, Eigen::Dynamic>;

// Each kind of Eigen expression takes seconds to compile, so there is one of each.
Dense product(const Dense& a, const Dense& b) { return a * b; }
Dense transposed(const Dense& a) { return a.transpose(); }
Dense inverse(const Dense& a) { return a.inverse(); }
Dense upper_root(const Dense& a) { return a.llt().matrixU(); }

/// Rounds to double. Entries at the level of round-off become zeros, which kernels can leave out.
Matrix rounded(const Dense& a) {
  const Extended noise = a.size() == 0 ? 0 : 1e-16L * a.cwiseAbs().maxCoeff();
  Matrix result(static_cast<int>(a.rows()), static_cast<int>(a.cols()));
  for (int i = 0; i < result.rows; ++i)
    for (int j = 0; j < result.columns; ++j)
      if (std::abs(a(i, j)) > noise) result(i, j) = static_cast<double>(a(i, j));
  return result;
}

std::vector<VertexWeights> rows_of(const Matrix& points) {
  std::vector<VertexWeights> rows(points.rows);
  for (int i = 0; i < points.rows; ++i)
    for (int v = 0; v < points.columns; ++v) rows[i].at(v) = points(i, v);
  return rows;
}

/// points × polynomials: the orthonormal basis and its derivatives.
struct Vandermonde {
  Dense values;
  std::vector<Dense> slopes;

  Vandermonde(ElementShape shape, int order, const std::vector<VertexWeights>& points)
      : values(Dense::Zero(std::ssize(points), shape.nodes(order))), slopes(shape.dimension(), values) {
    for (int i = 0; i < values.rows(); ++i) {
      const std::vector<Jet> basis = family_of(shape).modes(shape, order, points[i]);
      for (int j = 0; j < values.cols(); ++j) {
        values(i, j) = basis[j].value;
        for (int axis = 0; axis < shape.dimension(); ++axis) slopes[axis](i, j) = basis[j].slope[axis];
      }
    }
  }
};

/// Nodal values to coefficients in the orthonormal basis.
Dense inverse_vandermonde(ElementShape shape, int order, const std::vector<VertexWeights>& nodes) {
  return inverse(Vandermonde(shape, order, nodes).values);
}

Dense mass_matrix(const Dense& modes) { return product(transposed(modes), modes); }

/// The first mode is the constant 1, so its coefficient is the mean.
std::vector<double> means(const Dense& modes) { return rounded(modes.topRows(1)).values; }

const Dense& lattice_modes(ElementShape shape, int order) {
  static Memo<std::pair<ElementShape, int>, Dense> built;
  return built.get({shape, order},
                   [&] { return inverse_vandermonde(shape, order, rows_of(lattice(shape, order).points)); });
}

/// nodes × points, from the test functions' values at the points.
Matrix tested(const ReferenceElement& element, const std::vector<double>& weights, const Matrix& values) {
  return element.inverse_mass * transposed(scale_rows(weights, values));
}

class ModalBasis final : public Basis {
 public:
  Matrix values(const ReferenceElement& element, const Matrix& at) const override {
    std::call_once(
        once_, [&] { modes_ = inverse_vandermonde(element.shape, element.order, rows_of(element.points)); });
    return rounded(product(Vandermonde(element.shape, element.order, rows_of(at)).values, modes_));
  }

  VolumeGrid volume_grid(const ReferenceElement& element, int degree) const override {
    const Quadrature& rule = quadrature(element.shape, degree);
    VolumeGrid grid{rule, values(element, rule.points)};
    grid.projection = tested(element, rule.weights, grid.interpolation);
    if (element.shape.is_simplex()) {
      for (const Matrix& derivative : element.derivative)
        grid.derivative.push_back(grid.interpolation * derivative);
    } else {
      const Vandermonde basis(element.shape, element.order, rows_of(rule.points));
      for (const Dense& slopes : basis.slopes) grid.derivative.push_back(rounded(slopes) * element.to_modes);
    }
    for (const Matrix& slopes : grid.derivative)
      grid.weak_derivative.push_back(tested(element, rule.weights, slopes));
    return grid;
  }

  std::vector<OnFace> face_grid(const ReferenceElement& element, int degree) const override {
    Quadrature all{Matrix(0, element.shape.vertices()), {}};
    std::vector<int> starts{0};
    for (int face = 0; face < element.faces; ++face) {
      const Quadrature& rule = quadrature(element.shape.face(face), degree);
      std::ranges::copy(points_on_face(element.shape, face, rule.points).values,
                        std::back_inserter(all.points.values));
      std::ranges::copy(rule.weights, std::back_inserter(all.weights));
      starts.push_back(all.points.rows += rule.points.rows);
    }
    const Matrix interpolation = values(element, all.points),
                 lift = tested(element, all.weights, interpolation);
    std::vector<OnFace> parts;
    for (int face = 0; face < element.faces; ++face) {
      const int count = starts[face + 1] - starts[face];
      OnFace own{Matrix(count, element.by_face[face].points.rows), Matrix(element.nodes, count)};
      for (int point = 0; point < count; ++point) {
        for (int i = 0; i < own.interpolation.columns; ++i)
          own.interpolation(point, i) = interpolation(starts[face] + point, element.face_nodes[face][i]);
        for (int node = 0; node < element.nodes; ++node)
          own.lift(node, point) = lift(node, starts[face] + point);
      }
      parts.push_back(std::move(own));
    }
    return parts;
  }

 private:
  /// Of the nodes as they are rounded, so that interpolating to them changes nothing.
  mutable Dense modes_;
  mutable std::once_flag once_;
};

/// For a space that holds its derivatives.
void add_derivatives(ReferenceElement& element, const Vandermonde& basis, const Dense& modes) {
  for (const Dense& slopes : basis.slopes) {
    element.derivative.push_back(rounded(product(slopes, modes)));
    // Among modes the mass matrix is the identity, and the weak derivative a plain transpose.
    const Dense weak = transposed(product(modes, slopes));
    element.weak_derivative.push_back(rounded(product(basis.values, product(weak, modes))));
  }
}

/// For any other. These matrices have no zeros to find, so double precision will do.
void add_projected_derivatives(ReferenceElement& element) {
  const Quadrature& rule = quadrature(element.shape, 2 * element.order);
  const Vandermonde basis(element.shape, element.order, rows_of(rule.points));
  const Matrix projection = transposed(scale_rows(rule.weights, rounded(basis.values)));
  for (const Dense& slopes : basis.slopes) {
    const Matrix among_modes = projection * rounded(slopes);
    element.derivative.push_back(element.from_modes * (among_modes * element.to_modes));
    element.weak_derivative.push_back(element.from_modes * (transposed(among_modes) * element.to_modes));
  }
}

void add_face_matrices(ReferenceElement& element, const std::vector<VertexWeights>& nodes,
                       const Dense& inverse_mass) {
  // The nodes are symmetric, so the last face of each shape stands for all.
  std::map<ElementShape, std::vector<VertexWeights>> face_nodes;
  for (int face = 0; face < element.faces; ++face) {
    const ElementShape shape = element.shape.face(face);
    std::vector<VertexWeights>& own = face_nodes[shape] = {};
    for (const int node : element.face_nodes[face]) {
      own.emplace_back();
      for (int k = 0; k < shape.vertices(); ++k)
        own.back()[k] = nodes[node][element.shape.face_vertex(face, k)];
    }
  }
  element.lift.resize(element.faces);
  for (const auto& [shape, own] : face_nodes) {
    const Dense modes = inverse_vandermonde(shape, element.order, own);
    const Dense mass = mass_matrix(modes);
    for (int face = 0; face < element.faces; ++face) {
      if (element.shape.face(face) != shape) continue;
      element.by_face[face].weights = means(modes);
      element.by_face[face].mass_root = rounded(upper_root(mass));
      element.lift[face] = rounded(product(inverse_mass(Eigen::all, element.face_nodes[face]), mass));
    }
  }
}

}  // namespace

Matrix table_of(ElementShape shape, const std::vector<VertexWeights>& points) {
  Matrix table(static_cast<int>(points.size()), shape.vertices());
  for (int i = 0; i < table.rows; ++i)
    for (int k = 0; k < table.columns; ++k) table(i, k) = static_cast<double>(points[i][k]);
  return table;
}

ReferenceElement element_from_modes(ElementShape shape, int order, const std::vector<VertexWeights>& nodes) {
  ReferenceElement element = element_with_nodes(shape, order, table_of(shape, nodes));
  const Vandermonde basis(shape, order, nodes);
  const Dense modes = inverse(basis.values);
  const Dense mass = mass_matrix(modes);
  const Dense inverse_mass = product(basis.values, transposed(basis.values));
  element.mass = rounded(mass);
  element.inverse_mass = rounded(inverse_mass);
  element.mass_root = rounded(upper_root(mass));
  element.weights = means(modes);
  element.to_modes = rounded(modes);
  element.from_modes = rounded(basis.values);
  for (int degree = 0; degree <= order; ++degree) element.mode_degrees.resize(shape.nodes(degree), degree);
  if (shape.is_simplex())
    add_derivatives(element, basis, modes);
  else
    add_projected_derivatives(element);
  add_face_matrices(element, nodes, inverse_mass);
  element.basis = std::make_shared<ModalBasis>();
  return element;
}

Matrix lattice_interpolation_from_modes(ElementShape shape, int order, const Matrix& at) {
  return rounded(product(Vandermonde(shape, order, rows_of(at)).values, lattice_modes(shape, order)));
}

std::vector<Matrix> lattice_derivatives_from_modes(ElementShape shape, int order, const Matrix& at) {
  const Vandermonde basis(shape, order, rows_of(at));
  std::vector<Matrix> derivatives;
  derivatives.reserve(shape.dimension());
  for (const Dense& slopes : basis.slopes)
    derivatives.push_back(rounded(product(slopes, lattice_modes(shape, order))));
  return derivatives;
}

}  // namespace opflow
