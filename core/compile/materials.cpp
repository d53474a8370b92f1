#include <opflow/core/compile/materials.hpp>

#include <algorithm>
#include <limits>
#include <numbers>

#include <opflow/core/element/grids.hpp>

namespace opflow {
namespace {

// How far a node moves towards the centroid. It is well beyond the rounding in a mesh file. A curved face
// only approximates the curve on which a material jumps.
constexpr double kStraightShift = 1e-4, kCurvedShift = 2e-2, kLargestShift = 0.25;
/// A floor() whose operand changes more than this over the shift has several jumps in each element.
constexpr double kLargestChange = 0.05;

bool is_ordering(const Value& value) { return value.kind == Kind::Apply && is_ordering(value.function); }

/// Whether `a` is within `margin` times |unit| of `b`.
Id is_near(Workspace& graph, Id a, Id b, double margin, std::optional<Id> unit = {}) {
  Id bound = graph.constant(margin, graph[a].dtype);
  if (unit) bound = graph.multiply(bound, graph.apply(Function::Abs, {*unit}));
  return graph.apply(Function::LessEqual, {graph.apply(Function::Abs, {graph.subtract(a, b)}), bound});
}

/// The vertices' weights in the step from each node to the centroid of its element, or of its face.
Matrix steps_to_centroid(const ReferenceElement& element, bool of_face) {
  Matrix steps = of_face ? rows_on_faces(element, element.points) : element.points;
  const int together = of_face ? steps.rows / element.faces : steps.rows;
  for (int first = 0; first < steps.rows; first += together)
    for (int corner = 0; corner < steps.columns; ++corner) {
      double mean = 0;
      for (int i = first; i < first + together; ++i) mean += steps(i, corner) / together;
      for (int i = first; i < first + together; ++i) steps(i, corner) = mean - steps(i, corner);
    }
  return steps;
}

}  // namespace

/// What a formula is made of, as it was written.
std::vector<Id> Materials::parts(Id id) const {
  if (traces_.axis_of(id)) return {};
  if (const auto kept = traces_.kept_value(id)) return {*kept};
  if (written_.contains(id)) return {written_.at(id)};
  return graph_[id].is_pointwise() ? graph_[id].operands : std::vector<Id>();
}

Materials::Dependence Materials::dependence(Id root) {
  const auto join = [&](Id id) {
    const std::vector<Id> below = parts(id);
    const bool is_coordinate = traces_.axis_of(id).has_value();
    Dependence found{.position = is_coordinate,
                     .other = below.empty() && !is_coordinate && !within(graph_[id].extent, Extent::Element)};
    for (const Id part : below) {
      const Dependence& more = dependences_.at(part);
      found = {found.position || more.position, found.jump || more.jump, found.other || more.other};
    }
    return found;
  };
  return memoised(dependences_, root, [&](Id id) { return parts(id); }, join);
}

Id Materials::share_of_the_way(DType dtype) {
  const Id least =
      graph_.constant(graph_.target().geometric_order > 1 ? kCurvedShift : kStraightShift, dtype);
  if (dtype == DType::Float64) return least;
  // The coordinates' own rounding, in units of the element.
  Id reach = graph_.real(0);
  for (int axis = 0; axis < graph_.dimension(); ++axis)
    for (int k = 0; k < graph_.dimension(); ++k)
      reach = graph_.add(
          reach,
          graph_.apply(Function::Abs, {graph_.multiply(graph_.vertex(0, axis), graph_.metric(k, axis))}));
  const Id share =
      graph_.add(least, graph_.multiply(graph_.real(8 * std::numeric_limits<float>::epsilon()), reach));
  return graph_.apply(Function::Min, {share, graph_.real(kLargestShift)});
}

Id Materials::shifted_position(Id coordinate, int axis, Shift shift) {
  if (shift == Shift::None) return coordinate;
  const bool into_face = shift == Shift::IntoFace;
  const auto steps = [into_face](const ReferenceElement& e) { return steps_to_centroid(e, into_face); };
  Id step = graph_.real(0);
  for (int corner = 1; corner < graph_.corners(); ++corner) {
    const Id weight = graph_.table(into_face ? "to the face's centroid" : "to the centroid",
                                   into_face ? Extent::FaceNode : Extent::Node, steps, corner);
    const Id edge = graph_.subtract(graph_.vertex(corner, axis), graph_.vertex(0, axis));
    step = graph_.add(step, graph_.multiply(weight, edge));
  }
  const DType dtype = graph_[coordinate].dtype;
  const Id way = graph_.multiply(share_of_the_way(dtype), graph_.convert(step, dtype));
  const Id moved =
      shift == Shift::OutOfElement ? graph_.subtract(coordinate, way) : graph_.add(coordinate, way);
  if (!into_face) traces_.declare_own_position(moved);
  return moved;
}

Id Materials::shifted(Id root, Shift shift) {
  auto& known = shifted_[shift];
  const auto below = [&](Id id) {
    return within(graph_[id].extent, Extent::Element) ? std::vector<Id>() : parts(id);
  };
  return memoised(known, root, below, [&](Id id) {
    if (const auto axis = traces_.axis_of(id)) return shifted_position(id, *axis, shift);
    const std::vector<Id> operands = below(id);
    if (operands.empty()) return id;
    if (written_.contains(id) || !graph_[id].is_pointwise()) return known.at(operands[0]);
    return graph_.rebuilt(id, known);
  });
}

/// A threshold as small as in r > 1e-12 is a margin for rounding, which the shift must not overrule.
Id Materials::comparison(Id id, Shift shift) {
  const Id inside = shifted(id, shift);
  const Id a = graph_[id].operands[0], b = graph_[id].operands[1];
  for (const Id threshold : {a, b})
    if (graph_[threshold].kind == Kind::Constant && !graph_.equals(threshold, 0))
      return graph_.where(is_near(graph_, a, b, 0.5, threshold), inside, id);
  return inside;
}

/// An equality that holds on one side of a node marks a region. Otherwise it picks the node, as x == 0 does.
Id Materials::equality(Id id) {
  const Id inside = shifted(id, Shift::IntoElement), outside = shifted(id, Shift::OutOfElement);
  const bool is_equal = graph_[id].is(Function::Equal);
  const Id elsewhere = graph_.where(outside, is_equal ? inside : id, is_equal ? id : inside);
  return graph_.apply(is_equal ? Function::Or : Function::And, {inside, elsewhere});
}

/// Nothing if the function is continuous.
std::optional<Id> Materials::limit_from_inside(Id id) {
  const Value value = graph_[id];
  const Id a = value.operands.front(), b = value.operands.back();
  const auto inside = [&](Id part) { return shifted(part, Shift::IntoElement); };
  if (is_ordering(value)) return comparison(id, Shift::IntoElement);
  if (value.is(Function::Equal) || value.is(Function::NotEqual)) return equality(id);
  if (value.is(Function::Sign)) return inside(id);
  if (value.is(Function::Floor) || value.is(Function::Ceil) ||
      (value.kind == Kind::Convert && is_integer(value.dtype)))
    return graph_.where(is_near(graph_, a, inside(a), kLargestChange), inside(id), id);
  if (value.is(Function::FloorDivide))
    return graph_.where(is_near(graph_, a, inside(a), kLargestChange, b), inside(id), id);
  if (value.is(Function::Modulo)) {
    const Id zero = graph_.constant(0.0, value.dtype);
    const Id end = graph_.where(is_near(graph_, inside(id), zero, 0.5, b), zero, b);
    return graph_.where(is_near(graph_, id, inside(id), 1 - kLargestChange, b), id, end);
  }
  if (value.is(Function::Atan2))
    return graph_.where(is_near(graph_, id, inside(id), 1.5 * std::numbers::pi), id,
                        graph_.apply(Function::Negate, {id}));
  return std::nullopt;
}

Id Materials::one_sided(Id id) {
  const Value value = graph_[id];
  if (!value.is_pointwise() || written_.contains(id) || within(value.extent, Extent::Element)) return id;
  const Dependence of = dependence(id);
  if (!of.position || traces_.axis_of(id)) return id;

  std::optional<Id> sided = of.other ? std::nullopt : limit_from_inside(id);
  const bool is_piecewise_constant = sided && !value.is(Function::Modulo) && !value.is(Function::Atan2);
  // A condition may guard a singularity, as in where(x > 0, u / x, 0). On it, the node's own verdict stands.
  const bool may_be_singular = value.is(Function::Where) || value.is_slow_function();
  if (!sided && of.jump && may_be_singular && is_real(value.dtype))
    sided = graph_.where(graph_.apply(Function::IsFinite, {id}), id, shifted(id, Shift::None));
  if (!sided || *sided == id) return id;

  written_.emplace(*sided, id);
  dependences_[*sided] = {.position = !is_piecewise_constant, .jump = true, .other = of.other};
  traces_.declare_material(*sided);
  return *sided;
}

Id Materials::along_faces(Id value) {
  if (!dependence(value).jump) return value;
  const auto is_comparison = [&](Id id) {
    return written_.contains(id) && is_ordering(graph_[written_.at(id)]);
  };
  const auto is_leaf = [&](Id id) { return !graph_[id].is_pointwise() || is_comparison(id); };
  Workspace::Images images;
  return graph_.push_down(value, images, is_leaf, [&](Id id) {
    return is_comparison(id) ? comparison(written_.at(id), Shift::IntoFace) : id;
  });
}

}  // namespace opflow
