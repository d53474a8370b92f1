// Small meshes of every shape and mixture.
#pragma once

#include <functional>
#include <map>
#include <numbers>
#include <random>

#include <opflow/core/element/lattice.hpp>
#include <opflow/core/mesh/corners.hpp>
#include <opflow/core/mesh/vertex_lists.hpp>

namespace opflow::test {

/// What a mesh is made of. `Mixed2` has triangles and quadrilaterals, and `Mixed3` all four solids.
enum class Cells { Triangles, Quadrilaterals, Mixed2, Tetrahedra, Pyramids, Prisms, Hexahedra, Mixed3 };

/// Those that are not simplices alone.
inline const std::vector<Cells> kOtherCells{Cells::Quadrilaterals, Cells::Mixed2,    Cells::Pyramids,
                                            Cells::Prisms,         Cells::Hexahedra, Cells::Mixed3};

inline int dimension_of(Cells kind) { return kind < Cells::Tetrahedra ? 2 : 3; }

enum class Form {
  Affine,
  /// Straight, with the vertices moved.
  General,
  Curved,
};

/// The unit square or cube, with sides named xmin to zmax and every other element in the region "odd". Its
/// sides stay plane in any form, so integrals over it are known.
struct Sample {
  Cells kind;
  Form form = Form::Affine;
  /// Along each axis. A mixture needs 2.
  int cells = 2;
  bool periodic = false;
  /// Leaves the elements beyond y = 2/3 affine. With 3 cells, each shape then has elements of both kinds.
  bool partly = false;
  /// Shuffles the elements, and turns and mirrors each at random.
  bool turned = true;
  /// Of the curved form.
  int geometric_order = 2;
};

inline Corners corners_in(const MeshDescription& mesh, const VertexLists& elements, std::int64_t element) {
  return {elements.shape(element), [&](int k) { return mesh.vertices[elements[element][k]]; }};
}

/// The image of a straight mesh under `map`, with curved elements above order 1.
inline MeshDescription image_of(MeshDescription mesh, const std::function<Point(const Point&)>& map,
                                int order = 1) {
  using namespace points;
  const VertexLists elements = elements_of(mesh);
  for (std::int64_t e = 0; order > 1 && e < elements.size(); ++e) {
    const Corners corners = corners_in(mesh, elements, e);
    const Matrix& weights = lattice(corners.shape, order).points;
    for (int i = 0; i < weights.rows; ++i) {
      Point node{};
      for (int k = 0; k < weights.columns; ++k) node = node + weights(i, k) * corners[k];
      mesh.curved_nodes.push_back(map(node));
    }
  }
  mesh.geometric_order = order;
  std::ranges::transform(mesh.vertices, mesh.vertices.begin(), map);
  return mesh;
}

/// Names the faces whose vertices all pass a test.
inline void name_faces(MeshDescription& mesh, std::string name,
                       const std::function<bool(const Point&)>& is_on) {
  NamedFaces named{std::move(name), {}};
  const VertexLists elements = elements_of(mesh);
  for (std::int64_t e = 0; e < elements.size(); ++e) {
    const Corners corners = corners_in(mesh, elements, e);
    for (int face = 0; face < corners.shape.faces(); ++face) {
      if (!std::ranges::all_of(corners.face(face), is_on)) continue;
      named.vertex_counts.push_back(corners.shape.face(face).vertices());
      for (int k = 0; k < named.vertex_counts.back(); ++k)
        named.vertices.push_back(elements[e][corners.shape.face_vertex(face, k)]);
    }
  }
  mesh.faces.push_back(std::move(named));
}

/// Elements that share their vertices where those are equal.
inline MeshDescription description_of(const std::vector<Corners>& elements) {
  MeshDescription mesh{.dimension = elements.at(0).shape.dimension()};
  std::map<Point, std::int32_t> numbers;
  for (const Corners& corners : elements) {
    mesh.vertex_counts.push_back(corners.shape.vertices());
    for (const Point& corner : corners) {
      const auto [known, is_new] = numbers.emplace(corner, numbers.size());
      if (is_new) mesh.vertices.push_back(corner);
      mesh.elements.push_back(known->second);
    }
  }
  return mesh;
}

/// Fills a cell of a sample. Bit k of a corner tells whether it is at the upper end of axis k, and 8 is the
/// centre.
inline void fill_cell(const Sample& sample, const std::array<int, 3>& cell, std::vector<Corners>& elements) {
  const int dimension = dimension_of(sample.kind);
  const auto add = [&](const std::vector<int>& corners) {
    elements.emplace_back(*ElementShape::with(dimension, std::ssize(corners)), [&](int k) {
      Point point{};
      for (int axis = 0; axis < dimension; ++axis)
        point[axis] = (cell[axis] + (corners[k] == 8 ? 0.5 : corners[k] >> axis & 1)) / sample.cells;
      return point;
    });
  };
  const auto divide = [&](ElementShape shape) {
    for (const VertexMap& corners : shape.cell_division())
      add({corners.begin(), corners.begin() + shape.vertices()});
  };
  const bool is_mixed = sample.kind == Cells::Mixed2 || sample.kind == Cells::Mixed3;
  // Whether the cell's floor and ceiling are cut in two.
  const bool is_cut =
      is_mixed ? cell[0] % 2 == 1 : sample.kind == Cells::Triangles || sample.kind == Cells::Prisms;
  if (sample.kind == Cells::Tetrahedra || (dimension == 2 && is_cut)) return divide(default_shape(dimension));
  if (dimension == 2) return divide(ElementShape::quadrilateral());
  if (sample.kind != Cells::Pyramids && !(is_mixed && cell[1] % 2 == 0 && cell[2] % 2 == 1)) {
    if (!is_cut) return divide(ElementShape::hexahedron());
    add({0, 1, 3, 4, 5, 7});
    return add({0, 3, 2, 4, 7, 6});
  }
  for (int side = 0; side < 6; ++side) {
    const int axis = side / 2, origin = side % 2 << axis, u = 1 << (axis + 1) % 3, v = 1 << (axis + 2) % 3;
    if (axis == 2 && is_cut)
      for (const int beside : {u, v}) add({origin, origin + beside, origin + u + v, 8});
    else
      add({origin, origin + u, origin + u + v, origin + v, 8});
  }
}

/// Moves points within the unit box, smoothly, and alike on opposite sides.
inline Point warped(const Point& point, int dimension, bool partly) {
  constexpr double kPi = std::numbers::pi;
  const double fade = !partly ? 1 : point[1] < 2.0 / 3 ? std::pow(std::sin(1.5 * kPi * point[1]), 2) : 0;
  Point moved = point;
  for (int axis = 0; axis < dimension; ++axis) {
    double by = 0.16 * fade * point[axis] * (1 - point[axis]);
    for (int other = 0; other < dimension; ++other)
      if (other != axis) by *= std::cos(2 * kPi * point[other] + 0.3 * axis - 0.4 * other);
    moved[axis] += by;
  }
  return moved;
}

inline MeshDescription describe(const Sample& sample) {
  const int dimension = dimension_of(sample.kind), n = sample.cells;
  std::vector<Corners> elements;
  for (int i = 0; i < n * n * (dimension == 3 ? n : 1); ++i)
    fill_cell(sample, {i % n, i / n % n, i / n / n}, elements);
  std::mt19937 random(5);
  for (std::size_t e = 0; sample.turned && e < elements.size(); ++e) {
    const Corners before = elements[e];
    const std::vector<Symmetry>& turns = before.shape.symmetries();
    const VertexMap& turn = turns[random() % turns.size()].vertices;
    elements[e] = {before.shape, [&](int k) { return before[turn[k]]; }};
    std::swap(elements[e], elements[random() % (e + 1)]);
  }

  MeshDescription mesh = description_of(elements);
  for (int axis = 0; axis < dimension; ++axis) {
    const BoundaryPair names{"xyz"[axis] + std::string("min"), "xyz"[axis] + std::string("max")};
    name_faces(mesh, names.first, [&](const Point& point) { return point[axis] == 0; });
    name_faces(mesh, names.second, [&](const Point& point) { return point[axis] == 1; });
    if (sample.periodic) mesh.periodic_boundaries.push_back(names);
  }
  mesh.regions = {{"odd", {}}};
  for (std::int64_t e = 1; e < std::ssize(elements); e += 2) mesh.regions[0].members.push_back(e);
  if (sample.form == Form::Affine) return mesh;
  return image_of(
      std::move(mesh), [&](const Point& point) { return warped(point, dimension, sample.partly); },
      sample.form == Form::Curved ? sample.geometric_order : 1);
}

inline Mesh sample_mesh(const Sample& sample) { return Mesh(describe(sample)); }

/// The affine element of a shape whose face `face` has the corners `on`, and which lies along `normal` from
/// there.
inline Corners element_on(ElementShape shape, int face, const Corners& on, const Point& normal) {
  using namespace points;
  const Corners reference(shape, [&](int k) { return shape.vertex(k); });
  const Corners own = reference.face(face);
  const int across = shape.dimension() - 1;
  Tangents from = own.tangents(), to = on.tangents();
  from.along[across] = -shape.face_sense(face) * own.vector_area();
  to.along[across] = normal;
  return {shape, [&](int k) {
            for (int j = 0; j < own.shape.vertices(); ++j)
              if (shape.face_vertex(face, j) == k) return on[j];
            const Point at = from.metric(3) * (reference[k] - own[0]);
            return on[0] + at[0] * to.along[0] + at[1] * to.along[1] + at[2] * to.along[2];
          }};
}

/// Separate pairs of affine elements, in which each face of one shape meets each face like it of the other in
/// each way that it can. Hexahedra make 144 pairs, and prisms 48. The other faces are unnamed boundaries.
inline MeshDescription all_meetings(ElementShape one, ElementShape other) {
  using namespace points;
  std::vector<Corners> elements;
  for (int face = 0; face < one.faces(); ++face)
    for (int behind = 0; behind < other.faces(); ++behind) {
      if (one.face(face) != other.face(behind)) continue;
      for (const Symmetry& turn : one.face(face).symmetries()) {
        const std::size_t row = elements.size() / 24, column = elements.size() / 2 % 12;
        const Point origin{5.0 * static_cast<double>(column), 5.0 * static_cast<double>(row), 0};
        const Corners first(one, [&](int k) { return origin + one.vertex(k); }), shared = first.face(face);
        const Corners second =
            element_on(other, behind, {shared.shape, [&](int k) { return shared[turn.vertices[k]]; }},
                       one.face_sense(face) * shared.vector_area());
        if (second.tangents().determinant() > 0) elements.insert(elements.end(), {first, second});
      }
    }
  return description_of(elements);
}

}  // namespace opflow::test
