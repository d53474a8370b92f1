#include <opflow/core/element/reference_element.hpp>

#include <cmath>
#include <tuple>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/memo.hpp>
#include <opflow/core/element/family.hpp>
#include <opflow/core/element/lattice.hpp>
#include <opflow/core/element/neighbours.hpp>

namespace opflow {
namespace {

void pad_faces(ReferenceElement& element) {
  const int size = element.nodes_per_face;
  for (int face = 0; face < element.faces; ++face) {
    ReferenceFace& own = element.by_face[face];
    element.face_nodes[face].resize(size, element.face_nodes[face].back());
    element.lift[face] = padded(element.lift[face], element.nodes, size);
    own.mass_root = padded(own.mass_root, size, size);
    own.weights.resize(size);
  }
}

/// Means stay positive for steps up to the limiter's share of a face, over the dimension. With this radius,
/// ssprk3 takes no longer ones up to a cfl of 0.55.
double positivity_radius(const ReferenceElement& element) {
  const double half = std::floor(element.order / 2.0), ratio = element.shape.least_height_ratio();
  return 1.39 * element.dimension * (half + 1) * (element.order - half + ratio) / ratio;
}

ReferenceElement build_element(ElementShape shape, int order, bool collocated) {
  const Family& family = family_of(shape);
  ReferenceElement element = family.element(shape, order, collocated);
  pad_faces(element);
  element.neighbour_nodes = meeting_nodes(element, element);
  family.add_radii(element);
  element.limited_radius = std::max(element.transport_radius, positivity_radius(element));
  return element;
}

}  // namespace

ReferenceElement element_with_nodes(ElementShape shape, int order, Matrix points) {
  ReferenceElement element{.shape = shape,
                           .dimension = shape.dimension(),
                           .order = order,
                           .nodes = points.rows,
                           .faces = shape.faces(),
                           .points = std::move(points)};
  for (int face = 0; face < element.faces; ++face) {
    FacePoints own = points_of_face(shape, face, element.points);
    element.nodes_per_face = std::max(element.nodes_per_face, own.points.rows);
    element.orientations = std::max<int>(element.orientations, std::ssize(shape.face(face).symmetries()));
    element.face_nodes.push_back(std::move(own.rows));
    element.by_face.push_back({std::move(own.points)});
  }
  return element;
}

Matrix ReferenceElement::interpolation(const Matrix& at) const {
  ensure(at.columns == shape.vertices(), "points have a weight for each vertex");
  return basis->values(*this, at);
}

const ReferenceElement& reference_element(ElementShape shape, int order, bool collocated) {
  ensure(shape.dimension() >= 1, "an element has 1 to 3 dimensions");
  ensure(shape.is_tensor() || !collocated, "only tensor shapes are collocated");
  if (order < 1 || order > ReferenceElement::kMaxOrder)
    throw InputError("", fmt::format("there are no elements of order {}", order),
                     fmt::format("choose an order from 1 to {}", ReferenceElement::kMaxOrder));
  static Memo<std::tuple<ElementShape, int, bool>, ReferenceElement> built;
  return built.get({shape, order, collocated}, [&] { return build_element(shape, order, collocated); });
}

std::vector<Matrix> lattice_derivatives(ElementShape shape, int order, const Matrix& points) {
  return family_of(shape).lattice_derivatives(shape, order, points);
}

}  // namespace opflow
