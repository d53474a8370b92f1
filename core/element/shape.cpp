#include <opflow/core/element/shape.hpp>

#include <span>

namespace opflow {
namespace {

std::vector<Symmetry> permutations(int count) {
  std::vector<Symmetry> all;
  VertexMap vertices{0, 1, 2, 3};
  do all.push_back({vertices, static_cast<std::uint8_t>(all.size()), 0, 1});
  while (std::ranges::next_permutation(std::span(vertices).first(count)).found);
  for (Symmetry& symmetry : all) {
    for (int k = 0; k < count; ++k) {
      vertices[symmetry.vertices[k]] = k;
      for (int j = 0; j < k; ++j) symmetry.sign *= symmetry.vertices[j] > symmetry.vertices[k] ? -1 : 1;
    }
    symmetry.inverse = std::ranges::find(all, vertices, &Symmetry::vertices)->number;
  }
  return all;
}

}  // namespace

std::optional<ElementShape> ElementShape::with(std::int64_t dimension, std::int64_t vertices) {
  if (dimension < 1 || dimension > 3 || vertices != dimension + 1) return std::nullopt;
  return simplex(static_cast<int>(dimension));
}

std::string_view ElementShape::name() const {
  return std::array{"point", "segment", "triangle", "tetrahedron"}.at(dimension_);
}

std::string_view ElementShape::plural() const {
  return std::array{"points", "segments", "triangles", "tetrahedra"}.at(dimension_);
}

int ElementShape::nodes(int order) const {
  int count = 1;
  for (int k = 1; k <= dimension_; ++k) count = count * (order + k) / k;
  return count;
}

double ElementShape::least_depth(const ReferenceCoordinates& at) const {
  double least = depth(0, at);
  for (int face = 1; face < faces(); ++face) least = std::min(least, depth(face, at));
  return least;
}

Matrix ElementShape::point(const ReferenceCoordinates& at) const {
  Matrix row(1, vertices());
  std::copy_n(vertex_functions(at).begin(), vertices(), row.values.begin());
  return row;
}

const std::vector<Symmetry>& ElementShape::symmetries() const {
  static const std::array all{permutations(1), permutations(2), permutations(3), permutations(4)};
  return all[dimension_];
}

const Symmetry& ElementShape::mirror() const {
  return *std::ranges::find(symmetries(), VertexMap{1, 0, 2, 3}, &Symmetry::vertices);
}

/// Each order of the axes is a path along edges from the cell's lower corner to its upper, and a simplex.
std::vector<VertexMap> ElementShape::cell_division() const {
  std::vector<VertexMap> elements;
  for (const Symmetry& axes : permutations(dimension_)) {
    VertexMap& path = elements.emplace_back();
    for (int step = 0; step < dimension_; ++step) path[step + 1] = path[step] | 1 << axes.vertices[step];
  }
  return elements;
}

}  // namespace opflow
