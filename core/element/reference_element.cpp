#include <opflow/core/element/reference_element.hpp>

#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/memo.hpp>
#include <opflow/core/element/lattice.hpp>
#include <opflow/core/element/simplex.hpp>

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

std::vector<Barycentric> rows_of(const Matrix& points) {
  std::vector<Barycentric> rows(points.rows);
  for (int i = 0; i < points.rows; ++i)
    for (int v = 0; v < points.columns; ++v) rows[i].at(v) = points(i, v);
  return rows;
}

/// points × polynomials: the orthonormal basis and its derivatives.
struct Vandermonde {
  Dense values;
  std::vector<Dense> slopes;

  Vandermonde(ElementShape shape, int order, const std::vector<Barycentric>& points)
      : values(Dense::Zero(std::ssize(points), shape.nodes(order))), slopes(shape.dimension(), values) {
    for (int i = 0; i < values.rows(); ++i) {
      const std::vector<Jet> basis = orthonormal_basis(shape.dimension(), order, points[i]);
      for (int j = 0; j < values.cols(); ++j) {
        values(i, j) = basis[j].value;
        for (int axis = 0; axis < shape.dimension(); ++axis) slopes[axis](i, j) = basis[j].slope[axis];
      }
    }
  }
};

/// Nodal values to coefficients in the orthonormal basis.
Dense inverse_vandermonde(ElementShape shape, int order, const std::vector<Barycentric>& nodes) {
  return inverse(Vandermonde(shape, order, nodes).values);
}

Dense mass_matrix(const Dense& modes) { return product(transposed(modes), modes); }

/// The first mode is the constant 1, so its coefficient is the mean.
std::vector<double> means(const Dense& modes) { return rounded(modes.topRows(1)).values; }

void add_face_matrices(ReferenceElement& element, const std::vector<Barycentric>& nodes,
                       const Dense& inverse_mass) {
  // A tetrahedron's face nodes are not the triangle's. The last face has the first coordinates, and
  // the nodes are symmetric, so it stands for all.
  std::vector<Barycentric> on_face;
  for (const int node : element.face_nodes.back()) on_face.push_back(nodes[node]);
  const Dense modes = inverse_vandermonde(element.shape.common_face(), element.order, on_face);
  const Dense mass = mass_matrix(modes);
  element.height_ratio = element.shape.height_ratio(0);
  element.face_mass_root = rounded(upper_root(mass));
  element.face_weights = means(modes);
  for (const std::vector<int>& face : element.face_nodes)
    element.lift.push_back(rounded(product(inverse_mass(Eigen::all, face), mass)));
}

/// They are fitted to the measured stability limits on flat elements, where those are lowest.
void add_radii(ReferenceElement& element) {
  const int d = element.dimension, order = element.order;
  const double first = (order + 2) * (order + d);
  element.transport_radius = 0.52 * (order + 2) * (order + d) + 1;
  element.br1_radius = 0.125 * first * first;
  element.ldg_radius = 0.4 * first * first;
  element.penalty_radius = 0.57 * d * (order + 1) * (order + 1) * first;
}

ReferenceElement build(ElementShape shape, int order) {
  ReferenceElement element{.shape = shape,
                           .dimension = shape.dimension(),
                           .order = order,
                           .nodes = shape.nodes(order),
                           .faces = shape.faces(),
                           .nodes_per_face = shape.common_face().nodes(order),
                           .orientations = static_cast<int>(shape.common_face().symmetries().size()),
                           .points = Matrix(shape.nodes(order), shape.vertices())};
  const std::vector<Barycentric> nodes = warp_and_blend_nodes(shape.dimension(), order);
  for (int i = 0; i < element.nodes; ++i)
    for (int v = 0; v < shape.vertices(); ++v) element.points(i, v) = static_cast<double>(nodes[i][v]);
  for (const auto& by_orientation : lattice(shape, order).on_faces) {
    element.face_nodes.push_back(by_orientation[0]);
    for (const std::vector<int>& met : by_orientation) element.neighbour_nodes.push_back(met);
  }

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
  for (const Dense& slopes : basis.slopes) {
    element.derivative.push_back(rounded(product(slopes, modes)));
    // Among modes the mass matrix is the identity, and the weak derivative a plain transpose.
    const Dense weak = transposed(product(modes, slopes));
    element.weak_derivative.push_back(rounded(product(basis.values, product(weak, modes))));
  }
  add_face_matrices(element, nodes, inverse_mass);
  add_radii(element);
  return element;
}

}  // namespace

Matrix ReferenceElement::interpolation(const Matrix& at) const {
  ensure(at.columns == shape.vertices(), "points have a weight for each vertex");
  return rounded(product(Vandermonde(shape, order, rows_of(at)).values,
                         inverse_vandermonde(shape, order, rows_of(points))));
}

const ReferenceElement& reference_element(ElementShape shape, int order) {
  ensure(shape.dimension() >= 1 && shape.dimension() <= 3, "an element has 1 to 3 dimensions");
  if (order < 1 || order > ReferenceElement::kMaxOrder)
    throw InputError("", fmt::format("there are no elements of order {}", order),
                     fmt::format("choose an order from 1 to {}", ReferenceElement::kMaxOrder));
  static Memo<std::pair<ElementShape, int>, ReferenceElement> built;
  return built.get({shape, order}, [&] { return build(shape, order); });
}

std::vector<Matrix> lattice_derivatives(ElementShape shape, int order, const Matrix& points) {
  static Memo<std::pair<ElementShape, int>, Dense> built;
  const Dense& modes = built.get({shape, order}, [&] {
    return inverse_vandermonde(shape, order, rows_of(lattice(shape, order).points));
  });
  const Vandermonde basis(shape, order, rows_of(points));
  std::vector<Matrix> derivatives;
  derivatives.reserve(shape.dimension());
  for (const Dense& slopes : basis.slopes) derivatives.push_back(rounded(product(slopes, modes)));
  return derivatives;
}

}  // namespace opflow
