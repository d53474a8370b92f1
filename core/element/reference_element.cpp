#include <opflow/core/element/reference_element.hpp>

#include <algorithm>
#include <numeric>

#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/memo.hpp>
#include <opflow/core/element/lattice.hpp>
#include <opflow/core/element/nodes.hpp>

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

  Vandermonde(int dimension, int order, const std::vector<Barycentric>& points)
      : values(Dense::Zero(std::ssize(points), lattice_size(dimension, order))), slopes(dimension, values) {
    const auto basis = orthonormal_basis(dimension, order, points);
    for (int i = 0; i < values.rows(); ++i) {
      for (int j = 0; j < values.cols(); ++j) {
        values(i, j) = basis[i][j].value;
        for (int axis = 0; axis < dimension; ++axis) slopes[axis](i, j) = basis[i][j].slope[axis];
      }
    }
  }
};

/// Nodal values to coefficients in the orthonormal basis.
Dense inverse_vandermonde(int dimension, int order, const std::vector<Barycentric>& nodes) {
  return inverse(Vandermonde(dimension, order, nodes).values);
}

Dense mass_matrix(const Dense& modes) { return product(transposed(modes), modes); }

/// The first mode is the constant 1, so its coefficient is the mean.
std::vector<double> means(const Dense& modes) { return rounded(modes.topRows(1)).values; }

void number_face_nodes(ReferenceElement& element) {
  const auto points = lattice(element.dimension, element.order);
  const auto face_points = lattice(element.dimension - 1, element.order);
  std::vector<int> positions(element.dimension);
  std::iota(positions.begin(), positions.end(), 0);
  for (int face = 0; face < element.faces; ++face) {
    const std::size_t identity = element.neighbour_nodes.size();
    do {
      std::vector<int>& nodes = element.neighbour_nodes.emplace_back();
      for (const LatticePoint& on_face : face_points) {
        LatticePoint point{};
        for (int k = 0; k < element.dimension; ++k) point[face_vertex(face, positions[k])] = on_face[k];
        nodes.push_back(index_of(points, point));
      }
    } while (std::next_permutation(positions.begin(), positions.end()));
    element.face_nodes.push_back(element.neighbour_nodes[identity]);
  }
  element.orientations = static_cast<int>(element.neighbour_nodes.size()) / element.faces;
}

void add_face_matrices(ReferenceElement& element, const std::vector<Barycentric>& nodes,
                       const Dense& inverse_mass) {
  // A tetrahedron's face nodes are not the triangle's. The last face has the first coordinates, and
  // the nodes are symmetric, so it stands for all.
  std::vector<Barycentric> on_face;
  for (const int node : element.face_nodes.back()) on_face.push_back(nodes[node]);
  const Dense modes = inverse_vandermonde(element.dimension - 1, element.order, on_face);
  const Dense mass = mass_matrix(modes);
  element.face_mass_root = rounded(upper_root(mass));
  element.face_weights = means(modes);
  for (const std::vector<int>& face : element.face_nodes)
    element.lift.push_back(rounded(product(inverse_mass(Eigen::all, face), mass)));
}

ReferenceElement build(int dimension, int order) {
  ReferenceElement element{.dimension = dimension,
                           .order = order,
                           .nodes = lattice_size(dimension, order),
                           .faces = dimension + 1,
                           .nodes_per_face = lattice_size(dimension - 1, order)};
  const std::vector<Barycentric> nodes = warp_and_blend_nodes(dimension, order);
  element.barycentric = Matrix(element.nodes, dimension + 1);
  for (int i = 0; i < element.nodes; ++i)
    for (int v = 0; v <= dimension; ++v) element.barycentric(i, v) = static_cast<double>(nodes[i][v]);
  number_face_nodes(element);

  const Vandermonde basis(dimension, order, nodes);
  const Dense modes = inverse(basis.values);
  const Dense mass = mass_matrix(modes);
  const Dense inverse_mass = product(basis.values, transposed(basis.values));
  element.mass = rounded(mass);
  element.inverse_mass = rounded(inverse_mass);
  element.mass_root = rounded(upper_root(mass));
  element.weights = means(modes);
  element.to_modes = rounded(modes);
  element.from_modes = rounded(basis.values);
  for (int degree = 0; degree <= order; ++degree)
    element.mode_degrees.resize(lattice_size(dimension, degree), degree);
  for (const Dense& slopes : basis.slopes) {
    element.derivative.push_back(rounded(product(slopes, modes)));
    // Among modes the mass matrix is the identity, and the weak derivative a plain transpose.
    const Dense weak = transposed(product(modes, slopes));
    element.weak_derivative.push_back(rounded(product(basis.values, product(weak, modes))));
  }
  add_face_matrices(element, nodes, inverse_mass);
  return element;
}

}  // namespace

Matrix ReferenceElement::interpolation(const Matrix& points) const {
  ensure(points.columns == dimension + 1, "points have a coordinate for each vertex");
  return rounded(product(Vandermonde(dimension, order, rows_of(points)).values,
                         inverse_vandermonde(dimension, order, rows_of(barycentric))));
}

const ReferenceElement& reference_element(int dimension, int order) {
  ensure(dimension >= 1 && dimension <= 3, "an element has 1 to 3 dimensions");
  if (order < 1 || order > ReferenceElement::kMaxOrder)
    throw InputError("", fmt::format("there are no elements of order {}", order),
                     fmt::format("choose an order from 1 to {}", ReferenceElement::kMaxOrder));
  static Memo<std::pair<int, int>, ReferenceElement> built;
  return built.get({dimension, order}, [&] { return build(dimension, order); });
}

std::vector<Matrix> lattice_derivatives(int dimension, int order, const Matrix& points) {
  const Dense modes = inverse_vandermonde(
      dimension, order, rows_of(barycentric_coordinates(lattice(dimension, order), dimension)));
  const Vandermonde basis(dimension, order, rows_of(points));
  std::vector<Matrix> derivatives;
  derivatives.reserve(dimension);
  for (const Dense& slopes : basis.slopes) derivatives.push_back(rounded(product(slopes, modes)));
  return derivatives;
}

}  // namespace opflow
