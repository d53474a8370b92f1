#include <algorithm>

#include <opflow/core/element/simplex.hpp>

namespace opflow {
namespace {

// The blending parameters that minimise the Lebesgue constant, by order from 1.
constexpr std::array kTriangleAlpha{0.0, 0.0, 1.4152, 0.1001, 0.2751, 0.98, 1.0999, 1.2832};
constexpr std::array kTetrahedronAlpha{0.0, 0.0, 0.0, 0.1002, 1.1332, 1.5608, 1.3413, 1.2577};

class Warp {
 public:
  Warp(int dimension, int order)
      : dimension_(dimension),
        order_(order),
        alpha_((dimension == 3 ? kTetrahedronAlpha : kTriangleAlpha).at(order - 1)),
        lobatto_(lobatto_points(order)) {}

  VertexWeights operator()(const LatticePoint& point) const {
    const bool on_edge = std::ranges::count(point, 0) >= 2;
    VertexWeights start{};
    for (int v = 0; v <= dimension_; ++v)
      start[v] = on_edge ? (1 + lobatto_[point[v]]) / 2 : Extended(point[v]) / order_;
    if (on_edge) return start;

    VertexWeights node = start;
    // A triangle is the face opposite vertex 3, where that face's blend is 1.
    for (int face = dimension_ == 3 ? 0 : 3; face < 4; ++face) add_face_shift(face, start, node);
    return node;
  }

 private:
  static constexpr ElementShape kSolid = ElementShape::simplex(3);

  Extended equispaced(int i) const { return Extended(2 * i) / order_ - 1; }
  Extended boost(Extended weight) const { return 1 + alpha_ * alpha_ * weight * weight; }

  /// The polynomial that takes equally spaced points to Lobatto points, less r, over 1 - r^2.
  Extended edge_warp(Extended r) const {
    Extended sum = 0;
    for (int i = 1; i < order_; ++i) {
      const Extended here = equispaced(i);
      Extended term = (lobatto_[i] - here) / (1 - here * here);
      for (int j = 1; j < order_; ++j)
        if (j != i) term *= (r - equispaced(j)) / (here - equispaced(j));
      sum += term;
    }
    return sum;
  }

  void add_face_shift(int face, const VertexWeights& at, VertexWeights& node) const {
    Extended blend = boost(at[face]);
    for (int n = 0; n < 3; ++n) {
      const Extended weight = at[kSolid.face_vertex(face, n)];
      blend *= weight / (weight + at[face] / 2);
    }
    for (int n = 0; n < 3; ++n) {
      const int i = kSolid.face_vertex(face, n);
      const int j = kSolid.face_vertex(face, (n + 1) % 3);
      const int k = kSolid.face_vertex(face, (n + 2) % 3);
      const Extended shift = blend * 2 * at[i] * at[j] * edge_warp(at[j] - at[i]) * boost(at[k]);
      node[j] += shift;
      node[i] -= shift;
    }
  }

  int dimension_;
  int order_;
  Extended alpha_;
  std::vector<Extended> lobatto_;
};

}  // namespace

std::vector<VertexWeights> warp_and_blend_nodes(int dimension, int order) {
  const std::vector<LatticePoint> points = simplex_lattice(dimension, order);
  std::vector<VertexWeights> nodes(points.size());
  std::ranges::transform(points, nodes.begin(), Warp(dimension, order));
  return nodes;
}

std::vector<VertexWeights> solid_face_nodes(int order) {
  std::vector<VertexWeights> nodes = warp_and_blend_nodes(3, order);
  nodes.resize(ElementShape::simplex(2).nodes(order));  // The last face comes first in the lattice.
  return nodes;
}

}  // namespace opflow
