// Pyramids, with the rational functions of M. Bergot, G. Cohen and M. Duruflé, "Higher-order finite elements
// for hybrid meshes using new nodal pyramidal elements", J. Sci. Comput. 42 (2010). On each face they are
// that face's polynomials. A point is given by its height z, and by a and b, which run from 0 to 1 across the
// square at that height.
#include <cmath>
#include <map>

#include <opflow/core/element/family.hpp>
#include <opflow/core/element/simplex.hpp>
#include <opflow/core/element/vandermonde.hpp>

namespace opflow {
namespace {

constexpr ElementShape kSquare = ElementShape::quadrilateral();

VertexWeights pyramid_point(Extended a, Extended b, Extended z) {
  const Extended s = 1 - z;
  return {s * (1 - a) * (1 - b), s * a * (1 - b), s * a * b, s * (1 - a) * b, z};
}

/// `point(i, j, layer)` for all of the lattice but the apex, and then that.
std::vector<VertexWeights> square_layers(int order, const auto& point) {
  std::vector<VertexWeights> points;
  for (int layer = 0; layer < order; ++layer)
    for (int j = 0; j <= order - layer; ++j)
      for (int i = 0; i <= order - layer; ++i) points.push_back(point(i, j, layer));
  points.push_back(pyramid_point(0, 0, 1));
  return points;
}

Matrix pyramid_lattice(ElementShape shape, int order) {
  if (order == 0) return table_of(shape, {pyramid_point(0.5, 0.5, 0.25)});
  return table_of(shape, square_layers(order, [&](Extended i, Extended j, Extended layer) {
                    return pyramid_point(i / (order - layer), j / (order - layer), layer / order);
                  }));
}

/// The triangles have the nodes of a tetrahedron's faces, whose rows arch above the edges' nodes. Each layer
/// spans the four arches around it. They sink to half their rise in the middle, which halves the Lebesgue
/// constant at order 8.
std::vector<VertexWeights> pyramid_nodes(int order) {
  struct OnTriangle {
    Extended across, height;
  };
  const std::vector<LatticePoint> lattice = simplex_lattice(2, order);
  const std::vector<VertexWeights> nodes = solid_face_nodes(order);
  std::map<std::pair<int, int>, OnTriangle> triangle;
  for (std::size_t n = 0; n < nodes.size(); ++n)
    if (const VertexWeights& node = nodes[n]; lattice[n][2] < order)
      triangle[{lattice[n][1], lattice[n][2]}] = {node[1] / (node[0] + node[1]), node[2]};
  return square_layers(order, [&](int i, int j, int layer) {
    const OnTriangle x = triangle.at({i, layer}), y = triangle.at({j, layer}), edge = triangle.at({0, layer});
    const auto rise = [&](const OnTriangle& arch, Extended across) {
      return (arch.height - edge.height) * (1 - 2 * across * (1 - across));
    };
    return pyramid_point(x.across, y.across, edge.height + rise(x, y.across) + rise(y, x.across));
  });
}

Quadrature pyramid_rule(ElementShape /*shape*/, int degree) {
  return conical_product(kExtrusions.quadrature(kSquare, degree), 3, degree);
}

/// A mode of the square that has degree m, times (1 - z)^m, times a Jacobi polynomial in z.
std::vector<Jet> pyramid_modes(ElementShape /*shape*/, int order, const VertexWeights& at) {
  const Extended s = at[0] + at[1] + at[2] + at[3];
  const Extended a = s == 0 ? 0.5L : (at[1] + at[2]) / s, b = s == 0 ? 0.5L : (at[2] + at[3]) / s;
  const std::vector<Jet> square = kExtrusions.modes(kSquare, order, pyramid_point(a, b, 0));
  std::vector<Jet> modes;
  for (int degree = 0; degree <= order; ++degree) {
    Extended power = 1, lower_power = 0;  // of s, to m and m - 1
    for (int m = 0; m <= degree; ++m, lower_power = power, power *= s) {
      const Jet p = jacobi(degree - m, 2 * m + 2, 0, at[4] - s);
      const Jet along = std::sqrt(Extended(2 * degree + 3) / 3) * Jet{p.value, {0, 0, 2 * p.slope[0]}};
      for (int j = 0; j <= m; ++j)
        for (int i = j == m ? 0 : m; i <= m; ++i) {
          const auto& [value, slope] = square[j * (order + 1) + i];
          Jet across = lower_power * Jet{0, {slope[0], slope[1], a * slope[0] + b * slope[1] - m * value}};
          across.value = power * value;
          modes.push_back(across * along);
        }
    }
  }
  return modes;
}

ReferenceElement pyramid_element(ElementShape shape, int order, bool /*collocated*/) {
  return element_from_modes(shape, order, pyramid_nodes(order));
}

void add_pyramid_radii(ReferenceElement& element) {
  const int order = element.order;
  const double first = (order + 2) * (order + 2) + 1;
  element.transport_radius = 0.7 * first;
  element.br1_radius = 0.2 * first * first;
  element.ldg_radius = 0.76 * first * first;
  element.penalty_radius = 1.65 * (order + 1) * (order + 1) * first;
}

}  // namespace

constinit const Family kPyramids{.lattice = pyramid_lattice,
                                 .lattice_interpolation = lattice_interpolation_from_modes,
                                 .lattice_derivatives = lattice_derivatives_from_modes,
                                 .quadrature = pyramid_rule,
                                 .modes = pyramid_modes,
                                 .element = pyramid_element,
                                 .add_radii = add_pyramid_radii};

}  // namespace opflow
