#include <opflow/core/element/shape.hpp>

#include <bit>
#include <numeric>
#include <span>

namespace opflow {

// clang-format off
constinit const std::array<ElementShape::Outline, ElementShape::kKinds> ElementShape::kOutlines{{
    {"point", "points", 0, 1, 0, 1, {0}, {}, {}},
    {"segment", "segments", 1, 2, 2, 1, {0, 1}, {1},
     {{{Vertex, {1},  1, {-1, 0, 0}, 1},
       {Vertex, {0}, -1, { 1, 0, 0}, 1}}}},
    {"triangle", "triangles", 2, 3, 3, 1.0 / 2, {0, 1, 2}, {1, 2},
     {{{Segment, {1, 2},  1, {-1, -1, 0}, 2},
       {Segment, {0, 2}, -1, { 1,  0, 0}, 2},
       {Segment, {0, 1},  1, { 0,  1, 0}, 2}}}},
    {"tetrahedron", "tetrahedra", 3, 4, 4, 1.0 / 6, {0, 1, 2, 4}, {1, 2, 3},
     {{{Triangle, {1, 2, 3},  1, {-1, -1, -1}, 3},
       {Triangle, {0, 2, 3}, -1, { 1,  0,  0}, 3},
       {Triangle, {0, 1, 3},  1, { 0,  1,  0}, 3},
       {Triangle, {0, 1, 2}, -1, { 0,  0,  1}, 3}}}},
    {"quadrilateral", "quadrilaterals", 2, 4, 4, 1, {0, 1, 3, 2}, {1, 3},
     {{{Segment, {0, 3}, -1, { 1,  0, 0}, 1},
       {Segment, {1, 2},  1, {-1,  0, 0}, 1},
       {Segment, {0, 1},  1, { 0,  1, 0}, 1},
       {Segment, {3, 2}, -1, { 0, -1, 0}, 1}}}},
    {"hexahedron", "hexahedra", 3, 8, 6, 1, {0, 1, 3, 2, 4, 5, 7, 6}, {1, 3, 4},
     {{{Quadrilateral, {0, 3, 7, 4}, -1, { 1,  0,  0}, 1},
       {Quadrilateral, {1, 2, 6, 5},  1, {-1,  0,  0}, 1},
       {Quadrilateral, {0, 1, 5, 4},  1, { 0,  1,  0}, 1},
       {Quadrilateral, {3, 2, 6, 7}, -1, { 0, -1,  0}, 1},
       {Quadrilateral, {0, 1, 2, 3}, -1, { 0,  0,  1}, 1},
       {Quadrilateral, {4, 5, 6, 7},  1, { 0,  0, -1}, 1}}}},
    {"prism", "prisms", 3, 6, 5, 1.0 / 2, {0, 1, 2, 4, 5, 6}, {1, 2, 3},
     {{{Quadrilateral, {1, 2, 5, 4},  1, {-1, -1,  0}, 2},
       {Quadrilateral, {0, 2, 5, 3}, -1, { 1,  0,  0}, 2},
       {Quadrilateral, {0, 1, 4, 3},  1, { 0,  1,  0}, 2},
       {Triangle,      {0, 1, 2},    -1, { 0,  0,  1}, 1},
       {Triangle,      {3, 4, 5},     1, { 0,  0, -1}, 1}}}},
    {"pyramid", "pyramids", 3, 5, 5, 1.0 / 3, {0, 1, 3, 2, 4}, {1, 3, 4},
     {{{Triangle,      {0, 3, 4},    -1, { 1,  0,  0}, 1.5},
       {Triangle,      {1, 2, 4},     1, {-1,  0, -1}, 1.5},
       {Triangle,      {0, 1, 4},     1, { 0,  1,  0}, 1.5},
       {Triangle,      {3, 2, 4},    -1, { 0, -1, -1}, 1.5},
       {Quadrilateral, {0, 1, 2, 3}, -1, { 0,  0,  1}, 3}}}},
}};
// clang-format on

namespace {

/// The steps from the image of vertex 0 to those of the axes' ends. Unit steps fill up the dimensions.
using Frame = std::array<ReferenceCoordinates, 3>;

double determinant(const Frame& m) {
  double sum = 0;
  for (int k = 0; k < 3; ++k)
    sum += m[0][k] * (m[1][(k + 1) % 3] * m[2][(k + 2) % 3] - m[1][(k + 2) % 3] * m[2][(k + 1) % 3]);
  return sum;
}

/// The affine map that takes vertex 0 and the axes' ends to these vertices, if it is a symmetry.
std::optional<Symmetry> symmetry_through(ElementShape shape, const std::array<int, 4>& images) {
  const ReferenceCoordinates origin = shape.vertex(images[0]);
  Frame frame{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  for (int axis = 0; axis < shape.dimension(); ++axis)
    std::ranges::transform(shape.vertex(images[axis + 1]), origin, frame[axis].begin(), std::minus());
  Symmetry symmetry{.sign = static_cast<int>(determinant(frame))};
  if (symmetry.sign == 0) return std::nullopt;
  std::iota(symmetry.vertices.begin(), symmetry.vertices.end(), 0);
  for (int k = 0; k < shape.vertices(); ++k) {
    ReferenceCoordinates at = origin;
    for (int axis = 0; axis < 3; ++axis)
      for (int i = 0; i < 3 && shape.vertex(k)[axis] > 0; ++i) at[i] += frame[axis][i];
    int& image = symmetry.vertices[k] = 0;
    while (shape.vertex(image) != at)
      if (++image == shape.vertices()) return std::nullopt;
  }
  return symmetry;
}

/// In the lexicographic order of their vertex maps.
std::vector<Symmetry> find_symmetries(ElementShape shape) {
  std::vector<Symmetry> all;
  std::array<int, 4> images{};
  for (int digit = 0; digit <= shape.dimension();) {
    if (const auto symmetry = symmetry_through(shape, images)) all.push_back(*symmetry);
    for (digit = 0; digit <= shape.dimension() && ++images[digit] == shape.vertices(); ++digit)
      images[digit] = 0;
  }
  std::ranges::sort(all, {}, &Symmetry::vertices);
  for (Symmetry& symmetry : all) {
    VertexMap back{};
    for (int k = 0; k < kMaxVertices; ++k) back[symmetry.vertices[k]] = k;
    symmetry.number = &symmetry - all.data();
    symmetry.inverse = std::ranges::find(all, back, &Symmetry::vertices) - all.begin();
  }
  return all;
}

/// Each order of the axes is a path along edges from a cell's lower corner to its upper, and a simplex.
std::vector<VertexMap> paths_through_cell(int dimension) {
  std::vector<VertexMap> paths;
  std::array axes{0, 1, 2};
  do {
    VertexMap& path = paths.emplace_back();
    for (int step = 0; step < dimension; ++step) path[step + 1] = path[step] | 1 << axes[step];
  } while (std::ranges::next_permutation(std::span(axes).first(dimension)).found);
  return paths;
}

}  // namespace

std::optional<ElementShape> ElementShape::with(std::int64_t dimension, std::int64_t vertices) {
  for (int kind = Segment; kind < kKinds; ++kind)
    if (kOutlines[kind].dimension == dimension && kOutlines[kind].vertices == vertices)
      return ElementShape(Kind(kind));
  return std::nullopt;
}

std::vector<ElementShape> ElementShape::all(int dimension) {
  std::vector<ElementShape> shapes;
  for (int kind = 0; kind < kKinds; ++kind)
    if (kOutlines[kind].dimension == dimension) shapes.push_back(ElementShape(Kind(kind)));
  return shapes;
}

ReferenceCoordinates ElementShape::vertex(int k) const {
  const int bits = outline().corners[k];
  return {1.0 * (bits & 1), 1.0 * (bits >> 1 & 1), 1.0 * (bits >> 2)};
}

int ElementShape::nodes(int order) const {
  const int n = order + 1, triangle = n * (n + 1) / 2;
  return std::array{1,     n,         triangle,     triangle * (n + 2) / 3,
                    n * n, n * n * n, triangle * n, triangle * (2 * n + 1) / 3}[kind_];
}

int ElementShape::jacobian_degree(int order) const {
  // Only on a simplex does every derivative lower the degree. On a pyramid the leading terms cancel.
  return dimension() * order - (is_simplex() ? dimension() : kind_ == Pyramid ? 2 : 1);
}

double ElementShape::least_depth(const ReferenceCoordinates& at) const {
  double least = depth(0, at);
  for (int face = 1; face < faces(); ++face) least = std::min(least, depth(face, at));
  return least;
}

std::array<double, kMaxVertices> ElementShape::vertex_functions(const ReferenceCoordinates& at) const {
  const auto [x, y, z] = at;
  if (is_simplex()) return {1 - x - y - z, x, y, z};
  // Each is the product of the depths below the faces that do not hold its vertex.
  std::array<double, kMaxVertices> values{};
  std::fill_n(values.begin(), vertices(), 1);
  for (int f = 0; f < faces(); ++f) {
    const double below = depth(f, at);
    unsigned others = (1U << vertices()) - 1;
    for (int k = 0; k < face(f).vertices(); ++k) others ^= 1U << face_vertex(f, k);
    for (; others != 0; others &= others - 1) values[std::countr_zero(others)] *= below;
  }
  if (kind_ == Pyramid)
    for (int k = 0; k < 4; ++k) values[k] = z == 1 ? 0 : values[k] / (1 - z);
  return values;
}

Matrix ElementShape::point(const ReferenceCoordinates& at) const {
  Matrix row(1, vertices());
  std::copy_n(vertex_functions(at).begin(), vertices(), row.values.begin());
  return row;
}

ReferenceCoordinates ElementShape::coordinates(const Matrix& points, int row) const {
  ReferenceCoordinates at{};
  for (int k = 0; k < vertices(); ++k)
    for (int axis = 0; axis < dimension(); ++axis) at[axis] += points(row, k) * vertex(k)[axis];
  return at;
}

const std::vector<Symmetry>& ElementShape::symmetries() const {
  static const auto simplices = std::array{find_symmetries(simplex(0)), find_symmetries(simplex(1)),
                                           find_symmetries(simplex(2)), find_symmetries(simplex(3))};
  if (is_simplex()) return simplices[kind_];
  static const auto others = std::array{find_symmetries(quadrilateral()), find_symmetries(hexahedron()),
                                        find_symmetries(prism()), find_symmetries(pyramid())};
  return others[kind_ - Quadrilateral];
}

const Symmetry& ElementShape::mirror() const {
  return *std::ranges::find_if(symmetries(), [](const Symmetry& symmetry) {
    return symmetry.vertices[0] == 1 && symmetry.sign < 0 && symmetry.inverse == symmetry.number;
  });
}

std::vector<VertexMap> ElementShape::cell_division() const {
  if (is_simplex()) return paths_through_cell(dimension());
  if (is_tensor()) return {outline().corners};
  if (kind_ == Pyramid) return {};
  std::vector<VertexMap> prisms = paths_through_cell(2);
  for (VertexMap& prism : prisms)
    for (int k = 0; k < 3; ++k) prism[k + 3] = prism[k] | 4;
  return prisms;
}

}  // namespace opflow
